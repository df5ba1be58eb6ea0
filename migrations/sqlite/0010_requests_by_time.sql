-- An index by session makes each record write a page of its own. This one only grows at its end, and
-- `totals` says in which quarter hours of it to look for a session.
DROP INDEX requests_by_session;
DROP INDEX requests_by_time;
CREATE INDEX requests_by_time ON requests (started_at, session);
