-- One row for each tool call that a session's histories have shown. Its id is a salted hash.
CREATE TABLE tool_calls (
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    id INTEGER NOT NULL,
    -- Only 'pending' is ever replaced: agents later clear old results out of their histories.
    outcome TEXT NOT NULL,
    is_shell INTEGER NOT NULL,
    verifies INTEGER NOT NULL,
    edits INTEGER NOT NULL,
    destroys INTEGER NOT NULL,
    pushes INTEGER NOT NULL,
    PRIMARY KEY (session, owner, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE findings (
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (session, owner, id)
) STRICT;
