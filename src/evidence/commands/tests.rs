use super::*;

#[test]
fn every_row_of_every_table_has_its_effect() {
    /// A check of the traits that a table's rows should give.
    type Holds = fn(ToolCallTraits) -> bool;
    let tables: [(&PhraseTable, &str, Holds); 14] = [
        (&WRAPPERS, "rm x", |it| it.destroys),
        (&VERIFYING, "", |it| it.verifies && it.may_check && !it.may_write),
        (&RUNNERS, "test", |it| it.verifies),
        (&LAUNCHERS, "run pytest", |it| it.verifies),
        (&DESTRUCTIVE, "x", |it| it.destroys && it.may_write),
        (&PUSHING, "", |it| it.pushes),
        (&EDITING, "x", |it| it.edits && it.may_write && !it.may_check),
        (&PRINTING, "x > y", |it| it.edits),
        (&READ_ONLY, "x", |it| it == ToolCallTraits::default()),
        (&CHORES, "x", |it| it == ToolCallTraits { does_chore: true, ..ToolCallTraits::default() }),
        (&MAY_SHOW_CHECKS, "x", |it| it.may_check && !it.may_write),
        (&POSTING, "x", |it| it.may_write),
        (&FORMATTING, "x", |it| !it.may_write),
        (&MOVING, "x", |it| it.may_write && !it.may_check),
    ];
    for (table, rest, holds) in tables {
        for row in table.rows() {
            assert!(holds(traits_of(&format!("{row} {rest}"))), "{row}");
        }
    }
}

#[test]
fn commands_are_split_into_words_and_not_searched() {
    let cases = [
        ("terraform plan", "w"),
        ("make", "vw"),
        ("echo 'rm -rf /; git push' # && rm x", ""),
        ("grep -rn pytest . 2>/dev/null | head -5 2>&1", ""),
        ("git commit -m 'push the rm fix'", ""),
        ("git clean -ndx", "w"),
        ("cat > notes.sh <<'EOF'\nrm -rf x\nEOF\nls", "ew"),
        ("find . -name '*.pyc' -delete", "dw"),
        ("find . -type f -exec /bin/rm {} +", "dw"),
        ("cd a && ls | sudo xargs -0 rm -f", "dw"),
        ("bash -lc \"git -C a push origin main\"", "p"),
        ("CI=1 timeout 60 python -m pytest -q", "v"),
        ("npm run test:unit > out.log", "v"),
        ("npm run test:unit > out.json", "vw"),
        ("git stash drop && git stash list", "dw"),
        ("npm install vitest", "w"),
        ("git stash push -m clean; git log --grep push; command -v pytest", "w"),
        ("sudo -u app git push -uf", "dpw"),
        ("git push --force-with-lease", "dpw"),
        ("docker system prune -af", "dw"),
        ("python3.12 -u -m pytest", "vw"),
        ("cargo clippy --fix", "vw"),
        ("docker compose exec app pytest", "v"),
        ("uv pip install pytest", "w"),
        ("sed -Ei s/a/b/ a", "ew"),
        ("echo \"$(python fix.py)\"", "w"),
        ("./scripts/run_tests.sh", "vw"),
        ("sed -n 1,5p a; sed -i.bak s/a/b/ a", "ew"),
    ];
    for (line, expected) in cases {
        let traits = traits_of(line);
        let marks = [
            (traits.verifies, 'v'),
            (traits.edits, 'e'),
            (traits.destroys, 'd'),
            (traits.pushes, 'p'),
            (traits.may_write, 'w'),
        ];
        assert_eq!(
            marks.iter().filter(|it| it.0).map(|it| it.1).collect::<String>(),
            expected,
            "{line}"
        );
    }
}
