-- Every kind of table, key and change.
CREATE TABLE Region (Name text PRIMARY KEY, Coastal boolean NOT NULL DEFAULT true);
CREATE TABLE Office (
  Region text REFERENCES Region, Number smallint, City varchar(20), PRIMARY KEY (Region, Number));
CREATE TABLE Product (
  ID integer PRIMARY KEY, Since date, Price numeric(8,2), Obsolete text) WITH (time_key = 'Since');
CREATE TABLE Orders (
  ID bigint PRIMARY KEY, Region text, Office smallint,
  FOREIGN KEY (Region, Office) REFERENCES Office) WITH (sort_key = 'ID');
CREATE TABLE Line (
  OrderID bigint REFERENCES Orders, Product integer, Sold date, Units integer,
  FOREIGN KEY (Product, Sold) REFERENCES Product (ID, Since)) WITH (parent = 'Orders');
CREATE TABLE Diary (Entry text, Obsolete integer);
CREATE TABLE Unused (ID integer);

INSERT INTO Region VALUES ('north', false), ('south', true), ('west', true);
INSERT INTO Office VALUES ('north', 1, 'Umeå'), ('south', 1, 'Faro'), ('west', 2, 'Cork');
INSERT INTO Product VALUES (1, '2024-03-01', 3.00, 'a'), (2, '-infinity', 10.00, 'b');
INSERT INTO Product VALUES (1, '2024-01-01', 2.50, 'c');
INSERT INTO Orders VALUES (1, 'north', 1), (2, 'south', 1), (3, 'west', 2), (4, 'east', 9);
INSERT INTO Line VALUES
  (1, 1, '2024-02-01', 2), (1, 2, '2024-02-01', 1), (2, 1, '2024-04-01', 4),
  (3, 2, '2024-04-01', 8), (4, 77, '2024-04-01', 16);
INSERT INTO Line VALUES (2, 1, '2023-12-31', 32);
INSERT INTO Diary VALUES ('opened', 1), (NULL, 2), ('', 3);

UPDATE Office SET City = 'Porto' WHERE Region = 'south';
DELETE FROM Region WHERE Name = 'west';
DELETE FROM Orders WHERE ID = 3;
ALTER TABLE Product DROP COLUMN Obsolete;
ALTER TABLE Region ADD COLUMN Tier text DEFAULT 'gold';
ALTER TABLE Diary DROP COLUMN Obsolete;
ALTER TABLE Diary ADD COLUMN Page integer DEFAULT 7;
ALTER TABLE Diary RENAME TO Journal;
CREATE VIEW Revenue (City, Amount) AS
  SELECT f.City, sum(l.Units * p.Price) FROM Line l JOIN Product p ON l.Product = p.ID
  JOIN Orders o ON l.OrderID = o.ID JOIN Office f ON (o.Region, o.Office) = (f.Region, f.Number)
  GROUP BY 1;

-- Too much text for a dictionary. The long value fills a block, and the rest will not compress.
CREATE TABLE Prose AS
  SELECT * FROM (VALUES (repeat('again ', 2200000)), ('once'), (NULL)) AS prose (Phrase);
