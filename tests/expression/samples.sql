-- Awkward values of every type. The times lie around changes of offset in New York, Berlin,
-- Sao Paulo (at midnight) and Lord Howe (by half an hour), and at the ends of months and years.
CREATE TABLE v (
  id integer, i integer, j smallint, big bigint, n numeric(12,3), w numeric(30,4),
  f double precision, r real, a boolean, b boolean, s text, p text,
  d date, t timestamp, z timestamptz);

INSERT INTO v VALUES
  (1, 0, 1, 0, 0, 0, 0, 0, true, true, '', '%',
   '1970-01-01', '1970-01-01 00:00:00', '1970-01-01 00:00:00+00'),
  (2, 1, 2, 9223372036854775807, 0.5, 12345678901234567890123456.7891, 0.5, 0.1, true, false,
   'hello world', 'h_llo%', '2024-02-29', '2022-03-13 02:30:00', '2022-03-13 06:59:59.999999+00'),
  (3, -1, -3, -9223372036854775807, -0.5, -0.0001, -2.5, -1.5, true, NULL, 'Ünïcödé ß 日本語', '%日_語',
   '2021-01-03', '2022-11-06 01:30:00', '2022-03-13 07:00:00+00'),
  (4, 2147483647, 7, 9007199254740993, 999999999.999, -99999999999999999999.5, 1e15, 16777216,
   false, true, '  padded  ', '__p%', '2000-12-31', '2022-03-27 02:00:00', '2022-11-06 05:30:00+00'),
  (5, -2147483647, 10, -42, -1234.567, 2.5, 123456.789, 3.25, false, false, 'a,b,,c', '%,,%',
   '1999-01-31', '2022-10-30 02:59:59.5', '2022-11-06 06:30:00+00'),
  (6, 42, -1, 42, 2.5, 1000000, 1e-7, 1e-3, false, NULL, '50% off_now\', '50\%%\_%',
   '1969-12-31', '1969-12-31 23:59:59.000001', '2022-03-27 00:59:00+00'),
  (7, -17, 5, 1000000007, 100, 0.9999, -0.25, 100, NULL, true, 'abcabcabc', '%bc_bc',
   '2020-12-31', '2024-01-31 12:00:00.123456', '2022-10-30 01:00:00+00'),
  (8, 1000, 3, 5, 0.005, -7.125, 3.5, 2.5, NULL, false, E'line one\nLine Two', '%one_Line%',
   '2018-11-04', '2018-11-04 00:00:00', '2018-11-04 03:00:00+00'),
  (9, 13, 4, -5, 19.995, 42, 42, 42, NULL, NULL, 'O''Neil McDonald-smith 3rd', 'o%',
   '1900-03-01', '1883-11-18 11:59:00', '2022-04-02 14:45:00+00'),
  (10, 3, 12, 3, 3, 3, 3, 3, true, true, 'x', '_',
   '2001-01-01', '2000-12-31 23:59:59.999999', '2021-12-31 23:30:00+00'),
  (11, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (12, 7, NULL, NULL, NULL, 1, NULL, 1, false, NULL, 'hello', NULL,
   '0044-03-15 BC', '0001-01-01 00:00:00', NULL);

-- JSON of every kind. `j` keeps the spacing, order and repeated keys that `b` loses.
CREATE TABLE written (id integer, j json, k text, n integer, path text[], other jsonb);

INSERT INTO written VALUES
  (1, '{"plan": "pro", "n":1.50,"tags" : ["x", "y", 3], "o": {"deep": [null, {"z": true}]}, "nil": null}',
   'plan', 0, '{o,deep,1,z}', '{"plan": "pro", "n": 1.5}'),
  (2, '{"bb": 1, "a": {"x": 1}, "a": {"y": 2}, "0": "zero", "": [], "n": -0.0}', 'a', 1, '{a,x}', '{"a": {}}'),
  (3, ' [1, "x", [2, [3]], {"plan": null, "n": 7}, null, 1e2, false] ', 'x', -1, '{2,-1,0}', '[[[3]], 100.0, 1]'),
  (4, '"x"', 'x', 0, '{}', '"x"'),
  (5, '12.50e-1', '0', -1, '{0}', '1.25'),
  (6, 'null', 'null', 0, '{NULL}', 'null'),
  (7, 'true', 'true', 1, '{a,NULL}', '[true]'),
  (8, '[]', '', 0, '{-1}', '[]'),
  (9, '{}', 'n', 5, '{n}', '{}'),
  (10, '{"plan": "é\n\"\u00e9\ud83d\ude00\/", "n": 123456789, "tags": [], "o": {}}', 'tags', -9, '{tags,0}', '"plan"'),
  (11, NULL, NULL, NULL, NULL, NULL),
  (12, '[{}, [], "plan", "n"]', NULL, 3, '{" 1"}', '"plan"');

CREATE VIEW documents AS SELECT *, j::jsonb AS b FROM written;
