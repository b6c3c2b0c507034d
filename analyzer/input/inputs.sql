-- name: has_stacks
SELECT EXISTS (SELECT 1 FROM frames) OR EXISTS (SELECT 1 FROM stacks)

-- name: shadow_call_sites
CREATE TEMP TABLE call_sites AS SELECT * FROM stored_call_sites;
CREATE UNIQUE INDEX temp.call_site_stacks ON call_sites (stack_id);
