-- name: modules_of_stack
SELECT path FROM frames f JOIN modules m ON m.id = module_id
WHERE stack_id = coalesce((SELECT native_stack_id FROM stacks WHERE id = ?1), ?1) ORDER BY depth

-- name: has_caching_framework
SELECT EXISTS (SELECT 1 FROM activities a JOIN names n ON n.id = name_id
    WHERE instr(text, 'at::native::') OR text GLOB 'cupy_*' OR text GLOB 'loop_*_fusion*')
