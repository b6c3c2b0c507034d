-- name: drop_unused_signatures
-- Those of fp32 whose calls all turned out to use TF32.
DELETE FROM library_signatures WHERE id NOT IN (SELECT signature_id FROM library_invocations)
