# Alerts for photodrop. After a change: promtool test rules photodrop.rules.test.yml
#
# critical: photos are not being rendered, or are damaged. warning: some are not, or soon none will be.
# info: nothing is lost, but it is worth a look.

groups:
  - name: photodrop
    rules:
      - alert: PhotodropDown
        expr: up{job="photodrop"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: photodrop on {{ $labels.instance }} does not answer
          description: >-
            Run `systemctl status photodrop` and `journalctl -u photodrop`. Bad settings stop it
            for good: `photodrop doctor --config /etc/photodrop.toml` names the fault. If it is
            running, check that the scrape job's target is its `http.listen`.

      - alert: PhotodropRestarting
        expr: changes(photodrop_start_time_seconds[30m]) >= 5
        labels:
          severity: warning
        annotations:
          summary: photodrop on {{ $labels.instance }} keeps restarting
          description: >-
            `journalctl -u photodrop` shows why it stops. If the kernel kills it for lack of
            memory, lower `workers.memory_budget`.

      - alert: PhotodropNotScraped
        expr: absent(up{job="photodrop"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Prometheus has no photodrop target, so no other photodrop alert can fire
          description: >-
            Add a scrape job with `job_name: photodrop` to prometheus.yml, and reload Prometheus.

      - alert: PhotodropDropFolderOffline
        expr: photodrop_trouble{kind="drop_unreachable"} == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: photodrop on {{ $labels.instance }} cannot reach a folder that photos come from
          description: >-
            The folder is missing, unreadable or hung; `photodrop status` says which. Mount its
            disk or restore access. Nothing has been deleted, and work resumes by itself.

      - alert: PhotodropDropFolderEmptied
        expr: photodrop_trouble{kind="drop_emptied"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The drop folder on {{ $labels.instance }}, or a mount in it, has lost its photos
          description: >-
            If a disk is not mounted, mount it. If the photos really were deleted, run
            `photodrop prune` to remove their renditions. New photos are still rendered.

      - alert: PhotodropLibraryUnusable
        expr: photodrop_trouble{kind=~"library_offline|library_unwritable"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: photodrop on {{ $labels.instance }} cannot file photos into its library
          description: >-
            The library is offline, full or read-only; `photodrop status` says which. Mount its
            disk, or free some space. The inbox is left as it is, and filing resumes by itself.

      - alert: PhotodropOriginalsDamaged
        expr: photodrop_damaged_files > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} originals on {{ $labels.instance }} are damaged"
          description: >-
            Their content has changed, and their size and mtime have not. `photodrop verify` lists
            them, with any good copy that a source still has. Restore them, and check the disk.

      # In a source that is filed from, an incomplete file counts as held too.
      - alert: PhotodropUploadsStuck
        expr: |
          photodrop_source_held_files > 0
          or max without (state) (photodrop_source_files{state="incomplete"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} files are stuck in {{ $labels.source }} on {{ $labels.instance }}"
          description: >-
            They are unfinished, or cannot be filed. `photodrop failed` gives each one's reason.
            Send them again, delete them, or add them to `watch.ignore`.

      - alert: PhotodropOutputOffline
        expr: photodrop_trouble{kind="output_offline"} == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The output folder of photodrop on {{ $labels.instance }} is offline
          description: >-
            The folder hangs or lacks its id file; `photodrop status` says which. Mount its disk,
            and work resumes by itself.

      # This trouble and the next clear for a moment whenever photodrop tries again.
      - alert: PhotodropOutputUnwritable
        expr: max_over_time(photodrop_trouble{kind="output_unwritable"}[2m]) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: photodrop on {{ $labels.instance }} cannot write renditions
          description: >-
            The output is full or read-only; `photodrop status` gives the error. Free some space
            or restore write access. No photo has failed, and work resumes by itself.

      - alert: PhotodropNoWorkers
        expr: max_over_time(photodrop_trouble{kind="no_workers"}[2m]) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: photodrop on {{ $labels.instance }} cannot start a worker
          description: >-
            `journalctl -u photodrop` has the error, and `photodrop doctor` checks the codecs.
            Repair the installation or free some memory, and work resumes by itself.

      # Counts jobs as they start, since jobs_total leaves out those that only hash a moved photo.
      # A pause and an offline folder have alerts of their own.
      - alert: PhotodropBacklogStalled
        expr: |
          photodrop_backlog > 0
          and sum without (priority) (rate(photodrop_queue_wait_seconds_count[5m])) == 0
          and photodrop_paused == 0
          and photodrop_drop_folder_up == 1
          unless ignoring (kind) photodrop_trouble{kind="quiet_hours"} == 1
          unless ignoring (state) photodrop_long_jobs{state="running"} > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: photodrop on {{ $labels.instance }} has a backlog of {{ $value }} and starts no job
          description: >-
            `photodrop status` and `journalctl -u photodrop` show what it is doing. If a disk
            hangs, cure that. Otherwise run `systemctl restart photodrop`, which loses no work.

      # One bad photo costs three workers before it is failed, so ten is more than a few of those.
      - alert: PhotodropWorkersCrashLooping
        expr: |
          sum without (reason) (
            increase(photodrop_worker_restarts_total{reason=~"crash|timeout"}[30m])
          ) >= 10
        labels:
          severity: warning
        annotations:
          summary: photodrop on {{ $labels.instance }} lost {{ printf "%.0f" $value }} workers in 30 minutes
          description: >-
            `journalctl -u photodrop` says how each ended. After out-of-memory kills, lower
            `workers.memory_budget` or `workers.max`; after timeouts, raise
            `workers.timeout_seconds`. Then run `photodrop retry`.

      # The share keeps the few broken files of any large import from firing this.
      - alert: PhotodropFailuresRising
        expr: |
          sum without (outcome) (increase(photodrop_jobs_total{outcome="failed"}[30m])) >= 5
          and
          sum without (outcome) (increase(photodrop_jobs_total{outcome="failed"}[30m]))
            > 0.1 * sum without (outcome) (increase(photodrop_jobs_total{outcome=~"done|failed"}[30m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ printf "%.0f" $value }} photos failed on {{ $labels.instance }} in 30 minutes'
          description: >-
            `photodrop failed` gives each photo's reason and its cure. Then run `photodrop retry`.

      # The size in bytes spares a large array, where a tenth is years of renditions.
      - alert: PhotodropDiskNearlyFull
        expr: |
          photodrop_output_free_bytes < 0.1 * photodrop_output_size_bytes
          and photodrop_output_free_bytes < 50 * 1024^3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The output disk on {{ $labels.instance }} has {{ humanize1024 $value }}B left
          description: >-
            Free some space, or make the renditions fewer or smaller; `photodrop config` shows
            them. Below `min_free`, rendering pauses until there is room.

      - alert: PhotodropOutOfSpace
        expr: photodrop_trouble{kind="low_space"} == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: photodrop on {{ $labels.instance }} has paused for lack of space
          description: >-
            Free some space on the output's disk, or lower `min_free`. The backlog is kept, and
            work resumes by itself.

      - alert: PhotodropHookFailing
        expr: |
          sum without (outcome) (
            increase(photodrop_hook_calls_total{outcome=~"failed|dropped"}[30m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: A hook of photodrop on {{ $labels.instance }} has missed calls
          description: >-
            `photodrop hooks` lists them with their reasons, and `--replay` sends them again. If the
            hook is only slow, have it called on `drained` and not for each photo.

      - alert: PhotodropFoldersUnreadable
        expr: photodrop_trouble{kind="unreadable_folders"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: photodrop on {{ $labels.instance }} cannot read some folders
          description: >-
            Their photos are not rendered. `journalctl -u photodrop` says where. Let photodrop's
            user read them, or add them to `watch.ignore`.

      - alert: PhotodropWatchLimitReached
        expr: photodrop_trouble{kind="watch_refused"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: photodrop on {{ $labels.instance }} cannot watch every folder
          description: >-
            New photos wait for a scan. Raise `fs.inotify.max_user_watches`; `photodrop doctor`
            checks it.

      - alert: PhotodropEventsLost
        expr: increase(photodrop_watch_events_lost_total[1h]) > 0
        labels:
          severity: info
        annotations:
          summary: photodrop on {{ $labels.instance }} lost filesystem events
          description: >-
            A scan makes up for them, so photos are late but not missed.
            `journalctl -u photodrop` gives the cause. If the kernel's queue keeps overflowing,
            raise `fs.inotify.max_queued_events`.

      - alert: PhotodropReloadRefused
        expr: photodrop_settings_refused == 1
        labels:
          severity: warning
        annotations:
          summary: photodrop on {{ $labels.instance }} refused new settings
          description: >-
            It runs on the old ones, but may not start again with the file as it is.
            `journalctl -u photodrop` names the fault. Correct it, and run
            `systemctl reload photodrop`.

      - alert: PhotodropLeftPaused
        expr: photodrop_backlog > 0 and ignoring (kind) photodrop_trouble{kind="paused"} == 1
        for: 12h
        labels:
          severity: info
        annotations:
          summary: photodrop on {{ $labels.instance }} is still paused, with a backlog of {{ $value }}
          description: A pause outlasts a restart. Run `photodrop resume` to end it.
