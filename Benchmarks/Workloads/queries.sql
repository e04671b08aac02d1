-- Inserts, an index, a join and a sort.
CREATE TABLE sales (id INTEGER PRIMARY KEY, item TEXT, price REAL);
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 1000000)
INSERT INTO sales SELECT n, printf('item %d', n * 7919 % 50021), n % 977 / 7.0 FROM counter;
CREATE INDEX by_item ON sales (item);
SELECT count(*) FROM sales AS a JOIN sales AS b ON a.item = b.item WHERE a.id < 100000 AND b.price > a.price;
SELECT item, avg(price) FROM sales GROUP BY item ORDER BY 2 DESC LIMIT 1;
