__use_yte__: true
__definitions__:
  - import os, re, sys
  # `cores` here would cap the threads of cluster jobs, and no other profile could undo it.
  - chosen = re.compile(r"--(profile|executor|jobs)(=|$)|-[A-Za-z]*[ej]")
  - is_plain = "SNAKEMAKE_PROFILE" not in os.environ and not any(map(chosen.match, sys.argv[1:]))

?if is_plain:
  cores: all

# The default scheduler stalls on a thousand ready jobs.
scheduler: greedy
# After a kill, go on from the store without being asked.
rerun-incomplete: true
