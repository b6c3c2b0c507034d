-- name: count_counter_launches
SELECT count(*) FROM counter_launches
