CREATE TABLE IF NOT EXISTS "T" (a int NOT NULL DEFAULT -5, b varchar(3) REFERENCES kind, c date, PRIMARY KEY (a, c)) WITH (sort_key = 'a, c')
