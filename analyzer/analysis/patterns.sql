-- name: patterns_samples
SELECT s.id, s.activity_id, a.image_id, (SELECT text FROM names WHERE id = a.symbol_id)
FROM arguments s JOIN activities a ON a.id = s.activity_id ORDER BY s.id

-- name: patterns_image
SELECT bytes FROM images WHERE id = ?

-- name: patterns_arguments
SELECT bytes FROM arguments WHERE id = ?
