-- Each query runs through the tool on every engine, and must give what PostgreSQL gives for its text.
-- A query with ORDER BY at its end is compared in order.

-- Names and plain values
SELECT * FROM authors;
SELECT id, title, price, pages, copies, rating, in_print, added, details FROM books;
SELECT l.*, 1, 'a' AS a, NULL AS nothing, 1.50 AS n, TRUE AS yes FROM loans l;
SELECT count(*), max(id)::text, 1::int, CASE WHEN TRUE THEN 1 END, coalesce(1, 2), nullif(1, 2), greatest(1, 2), ARRAY[1], EXISTS (SELECT 1) FROM books;
SELECT (SELECT max(price) FROM books), date '2024-01-01', extract(year FROM date '2024-01-01'), trim(' a '), '1'::numeric;
SELECT public.books.id FROM public.books;
TABLE authors;
SELECT x, y FROM authors AS a(x, y);

-- Numbers
SELECT 7 / 2 AS a, -7 / 2 AS b, 7 % 3 AS c, 7 / 2.0 AS d, 7.0 / 3 AS e, 2 ^ 10 AS f, 1e3 AS g, 2147483648 AS h, -2147483648 AS i;
SELECT id, pages / 7 AS a, pages / 7.0 AS b, price * 3 AS c, price / 3 AS d, price - 0.1 AS e, pages * rating AS f, copies * 2 AS g FROM books;
SELECT round(price / 3, 2) AS a, round(price) AS b, trunc(price, 1) AS c, ceil(price) AS d, floor(-price) AS e, round(rating) AS f FROM books;
SELECT price::int AS a, rating::int AS b, price::float AS c, rating::numeric AS d, pages::numeric(10,2) AS e, in_print::int AS f, price::text AS g FROM books;
SELECT sum(price) AS a, avg(price) AS b, sum(pages) AS c, avg(pages) AS d, sum(copies) AS e, sum(copies) / count(*) AS f, sum(pages) / count(*) AS g FROM books;
SELECT stddev(price) AS a, var_pop(pages) AS b, round(corr(pages, rating)::numeric, 6) AS c, avg(rating) AS d, min(price) AS e, max(price) AS f FROM books;
SELECT 100.0 * count(*) FILTER (WHERE in_print) / count(*) AS share, bool_and(in_print), bool_or(in_print) FROM books;
SELECT id FROM books WHERE price = 19.9 OR price IN (9, 0.1) OR pages = 7.0;
SELECT id FROM books WHERE price > 9 AND price <= 100.1;
SELECT id, price FROM books ORDER BY price, id;
SELECT id, price FROM books ORDER BY price DESC, id;
SELECT DISTINCT price * 1.0 AS p FROM books ORDER BY p NULLS FIRST;
SELECT (pages::real / 7)::numeric AS a, pages::real AS b, (rating / 3)::real AS c FROM books;
SELECT sum(price) FROM books WHERE FALSE;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY price) AS a, percentile_disc(0.9) WITHIN GROUP (ORDER BY price DESC) AS b, mode() WITHIN GROUP (ORDER BY pages) AS c FROM books;

-- Text
SELECT name FROM authors ORDER BY name;
SELECT min(title), max(title) FROM books;
SELECT id FROM authors WHERE name = 'ada';
SELECT id FROM authors WHERE name < 'a';
SELECT id, title LIKE 'N%' AS a, title ILIKE 'N%' AS b, title NOT LIKE '%\%%' AS c, title LIKE '%!_%' ESCAPE '!' AS d, title LIKE '_clair' AS e FROM books;
SELECT a.id, b.id AS book FROM authors a JOIN books b ON b.title ILIKE '%' || left(a.name, 1) || '%';
SELECT title || pages AS a, concat(title, NULL, in_print, price) AS b, concat_ws('-', id, NULL, added) AS c, 'x' || in_print AS d FROM books;
SELECT substring(title FROM 2 FOR 3) AS a, position('e' IN title) AS b, trim(BOTH 'N' FROM title) AS c, lpad(id::text, 3, '0') AS d, split_part(title, ' ', 2) AS e FROM books;
SELECT title ~ '^[A-Z]' AS a, title !~* 'NOTES' AS b, regexp_replace(title, '[aeiou]', '*', 'g') AS c, substring(title FROM '\d+') AS d, title::varchar(3) AS e FROM books;
SELECT country, string_agg(name, ', ' ORDER BY name DESC) FROM authors GROUP BY country;
SELECT string_agg(DISTINCT country, '/') AS a, string_agg(name, '' ORDER BY id) FILTER (WHERE born IS NOT NULL) AS b FROM authors;
SELECT id FROM books WHERE title ILIKE ANY (ARRAY['%notes%', 'z%']);
SELECT word, count(*) FROM books, regexp_split_to_table(title, '\s+') AS word GROUP BY word;
SELECT replace(title, 'e', title) AS a, repeat('*', id) AS b, rpad(title, id * 2, '.') AS c FROM books;

-- Dates and times
SELECT added + interval '1 month' AS a, added - interval '1 day 2 hours' AS b, added::date AS c, added::time AS d, added::date + 1 AS e FROM books;
SELECT date_trunc('month', added) AS m, count(*) FROM books GROUP BY date_trunc('month', added) ORDER BY m;
SELECT date_trunc('week', day) AS a, extract(dow FROM day) AS b, day - date '2024-01-01' AS c, to_char(day, 'Dy DD Mon YYYY') AS d, day + opens AS e FROM loans;
SELECT age(date '2024-03-01', born) AS a, extract(year FROM age(date '2024-03-01', born)) AS b FROM authors;
SELECT max(added) - min(added) AS span, avg(added - timestamp '2024-01-01') AS mean, extract(epoch FROM max(added) - min(added)) / 3600 AS hours FROM books;
SELECT id FROM books WHERE added >= '2024-01-31' AND added < date '2024-03-01';
SELECT id FROM books WHERE added BETWEEN '2024-01-01 08:00:00.25' AND '2024-02-29T23:59:59';
SELECT id FROM books WHERE added = '2024-03-01';
SELECT b.id, l.book_id FROM books b JOIN loans l ON l.day = b.added::date;
SELECT a.book_id, b.book_id AS other FROM loans a JOIN loans b ON a.day = b.day;
SELECT book_id FROM loans WHERE day > timestamp '2024-03-01 12:00' AND opens < '18:00';
SELECT id FROM books WHERE added < now() - interval '1 day' AND added::date < CURRENT_DATE - 1;
SELECT added AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Kolkata' AS local, added::timestamptz AS zoned, pages * interval '1 minute' AS reading FROM books;
SELECT interval '3' day AS a, make_interval(days => id, hours => 2) AS b, id * interval '1 month' / 4 AS c FROM authors;
SELECT id, added - timestamp '2024-02-01' AS gap FROM books ORDER BY gap, id;
SELECT d::date AS day, count(l.book_id) FROM generate_series(date '2024-02-28', date '2024-03-03', '1 day') d LEFT JOIN loans l ON l.day = d GROUP BY 1 ORDER BY 1;
SELECT d::date AS day FROM generate_series((SELECT min(day) FROM loans), (SELECT max(day) FROM loans), interval '1 week') d;
SELECT date_trunc('day', added AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin') AS d, to_char(added, 'YYYY-MM') AS m, count(*) FROM books GROUP BY 1, 2;

-- JSON and arrays
SELECT id FROM books WHERE details ->> 'isbn' = '1' OR details -> 'tags' ? 'life' OR (details ->> 'rank')::numeric > 9;
SELECT details -> 'tags' AS a, details ->> 'rank' AS b, details #>> '{tags,0}' AS c, details ? 'isbn' AS d, details @> '{"tags": ["old"]}' AS e FROM books;
SELECT (details ->> 'rank')::numeric + 1 AS a, (details -> 'rank')::int AS b, jsonb_typeof(details -> 'extra' -> 'a') AS c, details::text AS d FROM books;
SELECT count(DISTINCT details -> 'rank') FROM books;
SELECT tag, count(*) FROM books, jsonb_array_elements_text(details -> 'tags') AS tag GROUP BY tag ORDER BY 2 DESC, 1;
SELECT b.id, e.key, e.value FROM books b CROSS JOIN LATERAL jsonb_each(b.details) e;
SELECT jsonb_array_elements_text(details -> 'tags') AS tag, count(*) FROM books GROUP BY 1;
SELECT b.id, t.tag, t.n FROM books b LEFT JOIN jsonb_array_elements_text(b.details -> 'tags') WITH ORDINALITY AS t(tag, n) ON TRUE;
SELECT author_id, jsonb_agg(jsonb_build_object('t', title, 'p', price, 'at', added) ORDER BY id) FROM books GROUP BY author_id;
SELECT jsonb_object_agg(name, (SELECT count(*) FROM books WHERE author_id = a.id)) FROM authors a;
SELECT author_id, array_agg(price ORDER BY price DESC) AS prices, array_agg(DISTINCT in_print) AS flags, (array_agg(title ORDER BY id))[1] AS first FROM books GROUP BY 1;
SELECT author_id FROM books GROUP BY 1 HAVING 120 = ANY (array_agg(pages));
SELECT id, id = ANY ('{1,3}') AS a, id <> ALL (ARRAY[1, mentor_id]) AS b, ARRAY[id, mentor_id] && ARRAY[1] AS c FROM authors;
SELECT id, ARRAY(SELECT title FROM books WHERE author_id = a.id ORDER BY title DESC) AS titles FROM authors a;
SELECT id, unnest(string_to_array(title, ' ')) AS word FROM books;

-- Null and logic
SELECT id, in_print IS TRUE AS a, in_print IS NOT FALSE AS b, in_print IS UNKNOWN AS c, NOT in_print AS d, pages IS DISTINCT FROM 120 AS e FROM books;
SELECT id FROM authors WHERE id NOT IN (SELECT author_id FROM books);
SELECT id, id NOT IN (1, NULL) AS a, mentor_id IN (1, 2) AS b, mentor_id NOT BETWEEN 2 AND 3 AS c FROM authors;
SELECT CASE country WHEN 'GB' THEN 1 WHEN 'DE' THEN 2.5 END AS a, coalesce(country, '?') AS b, nullif(mentor_id, 1) AS c, least(id, mentor_id, 3) AS d FROM authors;
SELECT id, CASE WHEN pages > 100 THEN 1000 / (pages - 7) ELSE 0 END AS n, price / nullif(pages - 120, 0) AS m FROM books;
SELECT book_id, day FROM loans WHERE (book_id, day) > (1, '2024-03-01') AND (book_id, fee) NOT IN ((3, 10), (9, 9));
SELECT id FROM books WHERE (author_id, price) IN (SELECT author_id, max(price) FROM books GROUP BY 1);
SELECT count(DISTINCT (price, pages)) FROM books;

-- Joins
SELECT a.name, b.title FROM authors a LEFT JOIN books b ON b.author_id = a.id AND b.price > 10;
SELECT a.name, b.title FROM authors a LEFT JOIN books b ON b.author_id = a.id WHERE b.id IS NULL;
SELECT a.name, b.title FROM authors a RIGHT JOIN books b ON b.author_id = a.id AND a.id = 1 WHERE b.id > 1;
SELECT a.name, b.title FROM authors a FULL JOIN books b ON b.author_id = a.id;
SELECT * FROM (SELECT id AS book_id, title FROM books) b FULL JOIN loans USING (book_id);
SELECT * FROM (SELECT id, name FROM authors) a NATURAL JOIN (SELECT id, title FROM books) b;
SELECT a.id, b.id AS book, l.day FROM authors a LEFT JOIN (books b JOIN loans l ON l.book_id = b.id) ON b.author_id = a.id;
SELECT a.id, b.id AS book, l.day FROM authors a, books b RIGHT JOIN loans l ON l.book_id = b.id AND b.in_print WHERE a.id < 3;
SELECT a.name, top.* FROM authors a LEFT JOIN LATERAL (SELECT title, price, added, in_print, details FROM books WHERE author_id = a.id ORDER BY price DESC LIMIT 1) top ON TRUE;
SELECT a.id, c.n, d.twice FROM authors a, LATERAL (SELECT count(*) AS n FROM books WHERE author_id = a.id) c, LATERAL (SELECT c.n * 2 AS twice) d;

-- Subqueries
SELECT name, (SELECT sum(price) FROM books WHERE author_id = a.id) AS total, (SELECT name FROM authors WHERE id = a.mentor_id) AS mentor FROM authors a;
SELECT id FROM authors a WHERE NOT EXISTS (SELECT 1 FROM books b WHERE b.author_id = a.id);
SELECT id, price > ALL (SELECT fee FROM loans WHERE book_id = 1) AS a, price < ANY (SELECT fee FROM loans) AS b, price >= ALL (SELECT fee FROM loans WHERE FALSE) AS c FROM books;
SELECT author_id FROM books GROUP BY 1 HAVING count(*) >= ALL (SELECT count(*) FROM books GROUP BY author_id);
SELECT author_id, (SELECT name FROM authors WHERE id = b.author_id) AS name, count(*) FROM books b GROUP BY author_id;
SELECT id, (SELECT id FROM books b ORDER BY abs(b.id - a.id), b.id DESC LIMIT 1 OFFSET 1) AS near FROM authors a;
SELECT id, (SELECT count(*) FROM (SELECT DISTINCT b.pages + a.id FROM books b GROUP BY b.pages + a.id) x) AS n FROM authors a;

-- Grouping
SELECT a.name, a.born, count(b.id) FROM authors a LEFT JOIN books b ON b.author_id = a.id GROUP BY a.id;
SELECT pages / 100 AS hundreds, count(*) FROM books GROUP BY hundreds HAVING count(*) > 1 OR min(id) = 3;
SELECT pages / 100 + 1 AS n FROM books GROUP BY pages / 100 ORDER BY sum(price) DESC NULLS LAST;
SELECT 'all' AS label, 1 AS one FROM books HAVING count(*) > 0;
SELECT 'x' AS label, count(*) FROM books GROUP BY 1;
SELECT author_id, in_print, sum(price), grouping(author_id, in_print) FROM books GROUP BY ROLLUP (author_id, in_print);
SELECT country, mentor_id, count(*), string_agg(name, ',' ORDER BY id) FROM authors GROUP BY CUBE (country, mentor_id);
SELECT coalesce(country, 'all') AS c FROM authors GROUP BY GROUPING SETS ((country), ());
SELECT DISTINCT ON (author_id) author_id, title FROM books ORDER BY author_id, price DESC;
SELECT DISTINCT country FROM authors ORDER BY country DESC;

-- Windows
SELECT id, rank() OVER (ORDER BY price DESC) AS a, dense_rank() OVER (ORDER BY price) AS b, ntile(4) OVER (ORDER BY id) AS c, percent_rank() OVER (ORDER BY pages) AS d FROM books;
SELECT id, sum(price) OVER (ORDER BY id) AS a, avg(price) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS b, max(price) OVER (PARTITION BY author_id) AS c FROM books;
SELECT day, day - lag(day) OVER w AS gap, lead(fee, 1, 0) OVER w AS next, first_value(opens) OVER w AS opens FROM loans WINDOW w AS (PARTITION BY book_id ORDER BY day);
SELECT book_id, day, sum(fee) OVER (ORDER BY day RANGE BETWEEN interval '2 days' PRECEDING AND CURRENT ROW) AS recent FROM loans;
SELECT id, count(*) OVER (ORDER BY pages RANGE BETWEEN 60 PRECEDING AND 0 FOLLOWING) AS a, min(price) OVER (ORDER BY price GROUPS 1 PRECEDING EXCLUDE TIES) AS b FROM books;
SELECT author_id, sum(price) / sum(sum(price)) OVER () AS share, row_number() OVER (ORDER BY count(*), author_id) AS n FROM books GROUP BY 1;
SELECT id, count(*) FILTER (WHERE in_print) OVER (PARTITION BY price) AS n FROM books;

-- Set operations, VALUES and WITH
SELECT price FROM books UNION SELECT 10 UNION SELECT NULL ORDER BY 1;
SELECT count(*) FROM (SELECT price FROM books UNION SELECT 9) prices;
SELECT id, name FROM authors UNION ALL (SELECT id, title FROM books ORDER BY price LIMIT 2) ORDER BY name LIMIT 4 OFFSET 1;
SELECT author_id FROM books INTERSECT SELECT mentor_id FROM authors UNION SELECT 9;
SELECT author_id FROM books EXCEPT ALL SELECT id FROM authors;
SELECT author_id FROM books INTERSECT ALL SELECT mentor_id FROM authors;
SELECT 1 AS n EXCEPT (SELECT 1 EXCEPT SELECT 1);
SELECT day FROM loans UNION SELECT '2020-01-01' UNION SELECT added FROM books;
SELECT * FROM (VALUES (1, 'a', NULL), (2.5, NULL, date '2024-01-01')) v(n, s, d);
VALUES (2), (1) ORDER BY 1;
WITH books AS (SELECT * FROM books WHERE in_print), n AS (SELECT count(*) FROM books) SELECT books.id, n.count FROM books, n;
SELECT (WITH x AS (SELECT max(id) AS m FROM books WHERE author_id = a.id) SELECT m FROM x) FROM authors a;
WITH RECURSIVE line(id, depth, path) AS (SELECT id, 0, name::text FROM authors WHERE mentor_id IS NULL UNION ALL SELECT a.id, depth + 1, path || '>' || a.name FROM authors a JOIN line ON a.mentor_id = line.id) SELECT * FROM line;
WITH RECURSIVE walk AS (SELECT id, ARRAY[id] AS seen FROM authors WHERE id = 5 UNION SELECT a.id, seen || a.id FROM walk, authors a WHERE a.id IN (walk.id - 1, walk.id + 1) AND a.id <> ALL (seen)) SELECT * FROM walk;
WITH RECURSIVE n(i) AS (SELECT 1.5 UNION ALL SELECT i * 2 FROM n) SELECT i FROM n LIMIT 4;
WITH ranked AS (SELECT title FROM books ORDER BY title DESC) SELECT string_agg(title, '|') FROM ranked;
SELECT generate_series(1, id) AS n FROM authors WHERE id < 3;
SELECT id FROM books ORDER BY id FETCH FIRST 2 ROWS ONLY;

-- Rarer syntax and functions
SELECT format('%s has %s pages (100%%) %s', title, pages, in_print) AS a, make_timestamp(2024, id, 1, 12, 30, 1.5) AS b, make_time(id, 0, 0) AS c FROM books;
SELECT id, regexp_matches(title, '([a-z])([a-z]+)', 'g') FROM books;
SELECT id, m[1] FROM books, regexp_matches(title, '\d+') AS m;
SELECT book_id, day, (day, day + 7) OVERLAPS (date '2024-03-08', interval '1 day'), (day, day) OVERLAPS ('2024-03-01', '2024-03-02') AS b FROM loans;
SELECT id, title SIMILAR TO '(N|n)otes%' AS a, title NOT SIMILAR TO '%[0-9_]+\%%' AS b, title SIMILAR TO 'o.ph__' AS c, id BETWEEN SYMMETRIC 4 AND 2 AS d FROM books;
SELECT id FROM (SELECT id FROM books ORDER BY pages DESC NULLS LAST FETCH FIRST 2 ROWS WITH TIES) t;
SELECT count(*) FROM books GROUP BY author_id ORDER BY 1 DESC OFFSET 1 FETCH FIRST 1 ROW WITH TIES;
SELECT id, details || '{"rank": 1}' AS a, details - 'tags' AS b, details ?| ARRAY['isbn', 'extra'] AS c, details ?& '{rank,tags}' AS d FROM books;
SELECT jsonb_agg(t ORDER BY id) FROM (SELECT id, title, price, added FROM books) t;
SELECT to_jsonb(a), row_to_json(a.*)::jsonb AS b, jsonb_build_object('author', a) AS c FROM authors a LEFT JOIN books ON author_id = a.id;

-- Found by random queries
SELECT id, n FROM books, LATERAL (VALUES (pages), (id), (1)) AS v(n);
SELECT date_trunc('hour', added - '2023-01-01') AS a, date_trunc('month', age(added, '2020-05-05')) AS b FROM books;

-- A random column has one value in each row
SELECT count(*) FROM (SELECT random() AS r FROM books) s WHERE r <> r;
WITH s AS (SELECT random() AS r FROM books) SELECT count(*) FROM s WHERE r <> r;

-- Long lists, and containment between two computed values
SELECT id, id = ANY (string_to_array(repeat('1,', 1500) || '2', ',')::int[]) AS listed FROM books;
SELECT a.id, b.id AS other, a.details @> b.details AS holds, ARRAY[a.pages] && ARRAY[b.pages, b.id] AS meets FROM books a, books b;

-- An output in the place of the column by which the rows sort.
SELECT name, id FROM authors ORDER BY id DESC;
SELECT title FROM books ORDER BY id DESC;
SELECT author_id, stddev(price) AS a, variance(price) AS b, stddev_pop(pages) AS c, var_pop(id) FILTER (WHERE in_print) AS d FROM books GROUP BY 1 HAVING stddev_pop(id) >= 0;
SELECT id, round((price - avg(price) OVER ()) / stddev(price) OVER (), 4) AS z FROM books;
SELECT width_bucket(pages, 10, 300, 4) AS a, width_bucket(price, 50, 0.5, 3) AS b, count(*) FROM books GROUP BY 1, 2;
SELECT count(DISTINCT (author_id, in_print)) AS a, count(DISTINCT (pages, added::date, lower(title))) AS b FROM books;
SELECT author_id, percentile_cont(ARRAY[0.25, 0.5]) WITHIN GROUP (ORDER BY pages) AS a, percentile_disc(ARRAY[0, 1]) WITHIN GROUP (ORDER BY price DESC) AS b FROM books GROUP BY 1;
SELECT q FROM (SELECT DISTINCT id * 100000000000000000000000000000000 / 4 AS q FROM books) s;
SELECT variance(copies * 3000000) FROM books;

-- Three windows, among which MariaDB would share the wrong sort.
SELECT id, row_number() OVER (ORDER BY title DESC, id) AS a, row_number() OVER (PARTITION BY 40 * 3 ORDER BY id) AS b, max(id) OVER () AS c FROM books;
SELECT id, sum(id) OVER (ORDER BY id DESC) AS a, sum(id) OVER () AS b, sum(id) OVER (PARTITION BY pages IS NULL ORDER BY 1 + 1, id) AS c FROM books;
