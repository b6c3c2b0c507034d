-- name: count_counter_launches
SELECT count(*) FROM counter_launches

-- name: list_program_arguments
-- None if they were cut, or rewritten as a title.
SELECT text FROM command_arguments
WHERE text <> '' AND NOT EXISTS (SELECT 1 FROM properties WHERE kind = 'command')
ORDER BY position
