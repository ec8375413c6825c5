# promtool test rules photodrop.rules.test.yml
#
# Samples are a minute apart: "0x9 1x20" is 0 until minute 9, then 1 until minute 30. Each check
# lists every alert that fires, so an alert that should stay quiet is tested too.

rule_files:
  - photodrop.rules.yml

tests:
  - name: a daemon is down after five minutes, and a restart is not that
    interval: 1m
    input_series:
      - &up
        series: up{instance="nas", job="photodrop"}
        values: 1x1000
      - series: up{instance="attic", job="photodrop"}
        values: 1x4 0x1 1x2 0x9 1x10
      - series: up{instance="other", job="node"}
        values: 0x30
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PhotodropDown", instance="attic"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: the scrape job is missing
    interval: 1m
    input_series:
      - series: up{instance="nas", job="nas"}
        values: 1x10
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PhotodropNotScraped"}', value: 1}

  - name: each trouble has its own alert, but for a network mount
    interval: 1m
    input_series:
      - *up
      - series: photodrop_trouble{instance="drop_unreachable", kind="drop_unreachable"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="drop_emptied", kind="drop_emptied"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="output_offline", kind="output_offline"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="output_unwritable", kind="output_unwritable"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="no_workers", kind="no_workers"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="unreadable_folders", kind="unreadable_folders"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="watch_refused", kind="watch_refused"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="library_offline", kind="library_offline"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="library_unwritable", kind="library_unwritable"}
        values: 0x9 1x19 0x8
      - series: photodrop_trouble{instance="blind_mount", kind="blind_mount"}
        values: 0x9 1x19 0x8
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PhotodropDropFolderOffline", instance="drop_unreachable"}', value: 1}
          - {labels: '{alertname="PhotodropDropFolderEmptied", instance="drop_emptied"}', value: 1}
          - {labels: '{alertname="PhotodropOutputOffline", instance="output_offline"}', value: 1}
          - {labels: '{alertname="PhotodropOutputUnwritable", instance="output_unwritable"}', value: 1}
          - {labels: '{alertname="PhotodropNoWorkers", instance="no_workers"}', value: 1}
          - {labels: '{alertname="PhotodropLibraryUnusable", instance="library_offline"}', value: 1}
          - {labels: '{alertname="PhotodropLibraryUnusable", instance="library_unwritable"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PhotodropDropFolderOffline", instance="drop_unreachable"}', value: 1}
          - {labels: '{alertname="PhotodropDropFolderEmptied", instance="drop_emptied"}', value: 1}
          - {labels: '{alertname="PhotodropOutputOffline", instance="output_offline"}', value: 1}
          - {labels: '{alertname="PhotodropOutputUnwritable", instance="output_unwritable"}', value: 1}
          - {labels: '{alertname="PhotodropNoWorkers", instance="no_workers"}', value: 1}
          - {labels: '{alertname="PhotodropLibraryUnusable", instance="library_offline"}', value: 1}
          - {labels: '{alertname="PhotodropLibraryUnusable", instance="library_unwritable"}', value: 1}
          - {labels: '{alertname="PhotodropFoldersUnreadable", instance="unreadable_folders"}', value: 1}
          - {labels: '{alertname="PhotodropWatchLimitReached", instance="watch_refused"}', value: 1}
      - expr: *firing
        eval_time: 33m
        exp_samples: []

  - name: a trouble that clears at each new try still alerts, and a single one does not
    interval: 1m
    input_series:
      - *up
      - series: photodrop_trouble{instance="nas", kind="no_workers"}
        values: 1 1 0 1 0 1 1
      - series: photodrop_trouble{instance="nas", kind="output_unwritable"}
        values: 1 0 1 1 0 1 0
      - series: photodrop_trouble{instance="attic", kind="no_workers"}
        values: 1 0x6
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PhotodropNoWorkers", instance="nas"}', value: 1}
          - {labels: '{alertname="PhotodropOutputUnwritable", instance="nas"}', value: 1}

  - name: a backlog stalls, and moves again
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 40x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="live"}
        values: 3x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="backfill"}
        values: 0+10x10 100x18 110+10x30
      - series: photodrop_paused{instance="nas"}
        values: 0x60
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 24m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PhotodropBacklogStalled", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a long video's copy is no stall
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 1x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="live"}
        values: 3x60
      - series: photodrop_long_jobs{instance="nas", state="running"}
        values: 1x60
      - series: photodrop_paused{instance="nas"}
        values: 0x60
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples: []

  - name: a backlog that only hashes, however slowly, is moving
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 40x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="live"}
        values: 3x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="backfill"}
        values: 0x3 1x3 2x3 3x3 4x3 5x3 6x3 7x3
      - series: photodrop_paused{instance="nas"}
        values: 0x60
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 1x60
      - series: photodrop_jobs_total{instance="nas", outcome="done"}
        values: 0x60
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a photo that arrives after a long rest is no stall
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 0x29 1 0x29
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="live"}
        values: 3x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="backfill"}
        values: 0x30 1x29
      - series: photodrop_paused{instance="nas"}
        values: 0x60
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 29m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a pause is no stall, and the clock starts when it ends
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 40x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="live"}
        values: 3x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="backfill"}
        values: 0x60
      - series: photodrop_paused{instance="nas"}
        values: 1x29 0x30
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 29m
        exp_samples: []
      - expr: *firing
        eval_time: 39m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="PhotodropBacklogStalled", instance="nas"}', value: 1}

  - name: backfill that waits for its hours is no stall
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 40x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="backfill"}
        values: 0x60
      - series: photodrop_paused{instance="nas"}
        values: 0x60
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 1x60
      - series: photodrop_trouble{instance="nas", kind="quiet_hours"}
        values: 1x29 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 39m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="PhotodropBacklogStalled", instance="nas"}', value: 1}

  - name: space runs out, and a hook is retried and then misses a call
    interval: 1m
    input_series:
      - *up
      - series: photodrop_trouble{instance="nas", kind="low_space"}
        values: 0x4 1x30
      - series: photodrop_hook_calls_total{instance="nas", outcome="retried"}
        values: 0+1x30
      - series: photodrop_hook_calls_total{instance="nas", outcome="dropped"}
        values: 0x9 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PhotodropHookFailing", instance="nas"}', value: 1}
          - {labels: '{alertname="PhotodropOutOfSpace", instance="nas"}', value: 1}

  - name: an offline folder is no stall
    interval: 1m
    input_series:
      - *up
      - series: photodrop_backlog{instance="nas"}
        values: 40x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="live"}
        values: 3x60
      - series: photodrop_queue_wait_seconds_count{instance="nas", priority="backfill"}
        values: 0x60
      - series: photodrop_paused{instance="nas"}
        values: 0x60
      - series: photodrop_drop_folder_up{instance="nas"}
        values: 0x60
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: crashes and timeouts add up, but three bad photos and recycling are no loop
    interval: 1m
    input_series:
      - *up
      - series: photodrop_worker_restarts_total{instance="nas", reason="crash"}
        values: 0+1x6 6x50
      - series: photodrop_worker_restarts_total{instance="nas", reason="timeout"}
        values: 0+1x6 6x50
      - series: photodrop_worker_restarts_total{instance="attic", reason="crash"}
        values: 0x10 9x45
      - series: photodrop_worker_restarts_total{instance="attic", reason="recycle"}
        values: 0+5x56
      - series: photodrop_worker_restarts_total{instance="attic", reason="cancel"}
        values: 0+5x56
      - series: photodrop_worker_restarts_total{instance="attic", reason="memory"}
        values: 0+5x56
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PhotodropWorkersCrashLooping", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PhotodropWorkersCrashLooping", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples: []

  - name: failures rise when they are both many and a large share
    interval: 1m
    input_series:
      - *up
      - series: photodrop_jobs_total{instance="nas", outcome="failed"}
        values: 0x9 8x50
      - series: photodrop_jobs_total{instance="nas", outcome="done"}
        values: 0x9 20x50
      - series: photodrop_jobs_total{instance="import", outcome="failed"}
        values: 0+1x60
      - series: photodrop_jobs_total{instance="import", outcome="done"}
        values: 0+100x60
      - series: photodrop_jobs_total{instance="few", outcome="failed"}
        values: 0x9 2x50
      - series: photodrop_jobs_total{instance="few", outcome="done"}
        values: 0x60
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PhotodropFailuresRising", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 45m
        exp_samples: []

  - name: a disk is nearly full, unless it is a large array, a small card or not yet measured
    interval: 1m
    input_series:
      - *up
      - series: photodrop_output_free_bytes{instance="nas"}
        values: 21474836480x30
      - series: photodrop_output_size_bytes{instance="nas"}
        values: 1073741824000x30
      - series: photodrop_output_free_bytes{instance="array"}
        values: 966367641600x30
      - series: photodrop_output_size_bytes{instance="array"}
        values: 21474836480000x30
      - series: photodrop_output_free_bytes{instance="card"}
        values: 8589934592x30
      - series: photodrop_output_size_bytes{instance="card"}
        values: 34359738368x30
      - series: photodrop_output_free_bytes{instance="unknown"}
        values: 0x30
      - series: photodrop_output_size_bytes{instance="unknown"}
        values: 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PhotodropDiskNearlyFull", instance="nas"}', value: 1}
    alert_rule_test:
      - alertname: PhotodropDiskNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: nas, severity: warning}
            exp_annotations:
              summary: The output disk on nas has 20GiB left
              description: >-
                Free some space, or make the renditions fewer or smaller; `photodrop config` shows
                them. Below `min_free`, rendering pauses until there is room.

  - name: lost events show for an hour, and a restart loses none
    interval: 1m
    input_series:
      - *up
      - series: photodrop_watch_events_lost_total{instance="nas"}
        values: 0x9 1x69 0x10
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PhotodropEventsLost", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="PhotodropEventsLost", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 75m
        exp_samples: []
      - expr: *firing
        eval_time: 85m
        exp_samples: []

  - name: it keeps restarting
    interval: 1m
    input_series:
      - *up
      - series: photodrop_start_time_seconds{instance="nas"}
        values: 100x9 200+100x4 600x40
    promql_expr_test:
      - expr: *firing
        eval_time: 13m
        exp_samples: []
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="PhotodropRestarting", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 45m
        exp_samples: []

  - name: a reload is refused
    interval: 1m
    input_series:
      - *up
      - series: photodrop_settings_refused{instance="nas"}
        values: 0x9 1x18 0x5
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PhotodropReloadRefused", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a pause is forgotten only if photos are waiting
    interval: 1m
    input_series:
      - *up
      - series: photodrop_trouble{instance="nas", kind="paused"}
        values: 1x730
      - series: photodrop_backlog{instance="nas"}
        values: 7x730
      - series: photodrop_trouble{instance="attic", kind="paused"}
        values: 1x730
      - series: photodrop_backlog{instance="attic"}
        values: 0x730
    promql_expr_test:
      - expr: *firing
        eval_time: 11h59m
        exp_samples: []
      - expr: *firing
        eval_time: 12h
        exp_samples:
          - {labels: '{alertname="PhotodropLeftPaused", instance="nas"}', value: 1}

  - name: uploads are stuck after an hour, and one that is only slow is not
    interval: 1m
    input_series:
      - *up
      - series: photodrop_source_held_files{instance="nas", source="mum"}
        values: 8x70
      - series: photodrop_source_files{instance="nas", source="mum", state="incomplete"}
        values: 1x70
      - series: photodrop_source_files{instance="attic", source="drop", state="incomplete"}
        values: 1x70
      - series: photodrop_source_files{instance="shed", source="drop", state="incomplete"}
        values: 1x50 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 59m
        exp_samples: []
      - expr: *firing
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="PhotodropUploadsStuck", instance="nas"}', value: 1}
          - {labels: '{alertname="PhotodropUploadsStuck", instance="attic"}', value: 1}

  - name: a damaged original alerts until it is dealt with
    interval: 1m
    input_series:
      - *up
      - series: photodrop_damaged_files{instance="nas"}
        values: 0x4 1x4 0x4
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PhotodropOriginalsDamaged", instance="nas"}', value: 1}
      - expr: *firing
        eval_time: 10m
        exp_samples: []
