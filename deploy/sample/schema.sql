-- A table with a primary key and no sort key is a dimension, kept in memory.
CREATE TABLE Category (CategoryID integer PRIMARY KEY, Name text);
CREATE TABLE Product (
  ProductID text PRIMARY KEY, Name text, Price numeric(8,2), CategoryID integer REFERENCES Category);
CREATE TABLE Store (StoreID integer PRIMARY KEY, City text, Country text);

-- Facts lie on disk in the order of their sort key.
CREATE TABLE Sales (
  Time timestamp, StoreID integer REFERENCES Store, ProductID text REFERENCES Product, Quantity integer
) WITH (sort_key = 'Time');
