-- name: unresolved_native_stacks
-- A stored site with a module and no function gets another try: its file may be here now.
SELECT DISTINCT stack_id FROM frames
WHERE stack_id NOT IN (SELECT stack_id FROM call_sites WHERE function NOT NULL OR module IS NULL)

-- name: unresolved_stacks
SELECT id, native_stack_id, python_stack_id, forward_stack_id,
    (SELECT text FROM names WHERE id = operator_id), (SELECT text FROM names WHERE id = shapes_id),
    is_backward IS 1
FROM stacks
WHERE id NOT IN (SELECT stack_id FROM call_sites WHERE function NOT NULL OR module IS NULL)

-- name: has_call_site
SELECT EXISTS (SELECT 1 FROM call_sites WHERE stack_id = ?)
