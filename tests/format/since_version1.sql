-- All that format 2 stores and format 1 did not.
CREATE SCHEMA club;
CREATE SCHEMA gone;
DROP SCHEMA gone;
CREATE TYPE club.rank AS ENUM ('pawn', 'king');
ALTER TYPE club.rank ADD VALUE 'rook' AFTER 'pawn';

-- Types, in memory and on disk.
CREATE TABLE Typed (
  ID uuid PRIMARY KEY, Span interval, Clock time(3), Moment timestamp(0), Bytes bytea, Code char(3),
  Written json, Parsed jsonb, Tags text[], Prices numeric(6,2)[], Rank club.rank, Ranks club.rank[]);
INSERT INTO Typed VALUES (
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '1 month 2 days 3 seconds', '10:20:30.1234',
  '2024-01-01 00:00:00.7', '\x00ff', 'ab', '{"b": 1,  "a": 2}', '{"b": 1.50, "a": [null]}',
  '{x,NULL}', '{1.5}', 'rook', '{king,pawn}');
INSERT INTO Typed (ID) VALUES ('00000000-0000-0000-0000-000000000001');
CREATE TABLE TypedOnDisk WITH (sort_key = 'ID') AS SELECT * FROM Typed;

-- Defaults, constraints, indexes and named keys.
CREATE TABLE club.member (
  id integer CONSTRAINT one_member PRIMARY KEY, email text, rank club.rank DEFAULT 'pawn',
  region text CONSTRAINT lives_in REFERENCES Region, card uuid DEFAULT gen_random_uuid(),
  CONSTRAINT no_kings CHECK (rank < 'king'::club.rank),
  CONSTRAINT one_each UNIQUE NULLS NOT DISTINCT (region, rank));
CREATE UNIQUE INDEX by_email ON club.member (lower(email)) WHERE id > 0;
CREATE INDEX by_region ON club.member (region);
INSERT INTO club.member (id, email, region) VALUES (1, 'Ann@x', 'north'), (2, 'bo@x', 'south');
ALTER TABLE club.member ADD COLUMN fee integer DEFAULT 5;
ALTER TABLE club.member ALTER fee SET DEFAULT 6;

-- A time on the header, and retention.
CREATE TABLE club.visit (id integer PRIMARY KEY, day date) WITH (sort_key = 'id');
CREATE TABLE club.treat (visit integer REFERENCES club.visit, product integer,
  FOREIGN KEY (product, day) REFERENCES Product (ID, Since)) WITH (parent = 'club.visit');
INSERT INTO club.visit VALUES (1, '2024-02-01'), (2, '2024-04-01');
INSERT INTO club.treat VALUES (1, 1), (2, 1);

-- Paths of JSON, as text and as numbers.
CREATE TABLE club.event (at date, properties jsonb) WITH (sort_key = 'at', retention = '1000 years');
INSERT INTO club.event
SELECT date '2024-01-01' + n % 3, jsonb_build_object('plan', 'p' || n % 2, 'seats', n, 'tags', ARRAY[n])
FROM generate_series(1, 20) n;

-- sample.py loads its snapshots.
CREATE TABLE club.rate (id integer PRIMARY KEY, since date, amount integer, note text)
  WITH (time_key = 'since');

-- Views that have outlived a name.
CREATE TABLE club.draft (kind text, amount integer, buyer integer REFERENCES club.member)
  WITH (sort_key = 'kind');
INSERT INTO club.draft
SELECT 'k' || n % 2, n, 1 + n % 3 % 2 FROM generate_series(1, 3000) n;
CREATE VIEW club.emails AS SELECT email, rank > 'pawn'::club.rank AS senior FROM club.member;
CREATE VIEW club.seniors AS SELECT email, senior FROM club.emails;
CREATE MATERIALIZED VIEW club.totals AS
  SELECT kind, buyer.region, sum(amount) AS amount, count(DISTINCT buyer) AS buyers
  FROM club.draft GROUP BY 1, 2;
ALTER TABLE club.draft RENAME TO sale;
ALTER TABLE club.member RENAME email TO address;

COMMENT ON SCHEMA club IS 'a schema';
COMMENT ON TABLE club.member IS 'a table';
COMMENT ON COLUMN club.member.rank IS 'a column';
COMMENT ON VIEW club.emails IS 'a view';
COMMENT ON COLUMN club.emails.senior IS 'a column of a view';

-- Grants on each kind of object, and each state of row security.
GRANT USAGE ON SCHEMA club TO north;
GRANT SELECT (id, region), UPDATE (region) ON club.member TO north;
GRANT SELECT ON club.visit, club.event, club.seniors TO PUBLIC;
GRANT SELECT (senior) ON club.emails TO north;
CREATE POLICY own ON club.member TO north USING (region = current_user);
CREATE POLICY stay ON club.member AS RESTRICTIVE FOR UPDATE USING (true) WITH CHECK (region <> 'south');
ALTER TABLE club.visit ENABLE ROW LEVEL SECURITY;
CREATE POLICY nothing ON club.event USING (false);
ALTER TABLE club.event DISABLE ROW LEVEL SECURITY;

-- What a test must find again.
CREATE TABLE Identity AS
  SELECT current_setting('database_id') AS database_id, current_setting('last_commit') AS early_commit;
