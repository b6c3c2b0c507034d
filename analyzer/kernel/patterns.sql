-- name: patterns_samples
SELECT s.id, s.activity_id, a.image_id, (SELECT text FROM names WHERE id = a.symbol_id)
FROM arguments s JOIN activities a ON a.id = s.activity_id ORDER BY s.id

-- name: patterns_image
SELECT bytes FROM images WHERE id = ?

-- name: patterns_arguments
SELECT bytes FROM arguments WHERE id = ?

-- name: patterns_without_ptx
-- The recorder stores an empty image for a module in which it found no PTX.
SELECT a.id FROM activities a JOIN images i ON i.id = a.image_id WHERE length(i.bytes) = 0
