# Each alert is quiet through ten healthy minutes, and fires in the ten bad ones that follow.
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      - series: up{job="trestle",instance="a"}
        values: 1x10 0x10
    alert_rule_test:
      - { alertname: TrestleNodeDown, eval_time: 10m }
      - alertname: TrestleNodeDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, instance: a }
            exp_annotations:
              summary: a does not answer scrapes.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_leader{job="trestle",instance="a"}
        values: 1x10 0x10
      - series: trestle_leader{job="trestle",instance="b"}
        values: 0x10 0x10
    alert_rule_test:
      - { alertname: TrestleNoLeader, eval_time: 10m }
      - alertname: TrestleNoLeader
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle }
            exp_annotations:
              summary: The cluster has no leader, and takes no events.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_term{job="trestle",instance="a"}
        values: 3x10 4+1x10
    alert_rule_test:
      - { alertname: TrestleLeaderFlapping, eval_time: 10m }
      - alertname: TrestleLeaderFlapping
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle }
            exp_annotations:
              summary: The cluster has held more than five elections in 15 minutes.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_replica_up{job="trestle",instance="a",node="2"}
        values: 1x10 0x10
    alert_rule_test:
      - { alertname: TrestleReplicaDown, eval_time: 10m }
      - alertname: TrestleReplicaDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, node: "2" }
            exp_annotations:
              summary: Node 2 is unreachable or not ready.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_replica_lag_entries{job="trestle",instance="a",node="2"}
        values: 900x10 60000x10
    alert_rule_test:
      - { alertname: TrestleReplicaBehind, eval_time: 10m }
      - alertname: TrestleReplicaBehind
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, node: "2" }
            exp_annotations:
              summary: Node 2 is far behind the leader.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_disk_free_bytes{job="trestle",instance="a"}
        values: 30000000000x10 9000000000x10
      - series: trestle_disk_size_bytes{job="trestle",instance="a"}
        values: 1000000000000x10 1000000000000x10
    alert_rule_test:
      - { alertname: TrestleDiskLow, eval_time: 10m }
      - alertname: TrestleDiskLow
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, instance: a }
            exp_annotations:
              summary: The disk of a is nearly full.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_disk_full{job="trestle",instance="a"}
        values: 0x10 1x10
    alert_rule_test:
      - { alertname: TrestleDiskFull, eval_time: 10m }
      - alertname: TrestleDiskFull
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, instance: a }
            exp_annotations:
              summary: a has no room for more events.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_memory_used_bytes{job="trestle",instance="a",share="catalog"}
        values: 500x10 900x10
      - series: trestle_memory_share_bytes{job="trestle",instance="a",share="catalog"}
        values: 1000x21
    alert_rule_test:
      - { alertname: TrestleMemoryLow, eval_time: 10m }
      - alertname: TrestleMemoryLow
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, instance: a, share: catalog }
            exp_annotations:
              summary: a has used nearly all of its memory's catalog share.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_damaged_blocks{job="trestle",instance="a"}
        values: 0x10 2x10
    alert_rule_test:
      - { alertname: TrestleDamagedBlocks, eval_time: 10m }
      - alertname: TrestleDamagedBlocks
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, instance: a }
            exp_annotations:
              summary: a has damaged blocks with no good copy.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_key_missing{job="trestle",instance="a",account="1",kind="bus",name="cards"}
        values: 0x10 1x10
    alert_rule_test:
      - { alertname: TrestleKeyMissing, eval_time: 10m }
      - alertname: TrestleKeyMissing
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, instance: a }
            exp_annotations:
              summary: a lacks a master key.
              next: trestle keyring status

  - interval: 1m
    input_series:
      - series: trestle_sync_duration_seconds_bucket{job="trestle",instance="a",le="0.01"}
        values: 0+100x10 1000x10
      - series: trestle_sync_duration_seconds_bucket{job="trestle",instance="a",le="1"}
        values: 0+100x10 1100+100x10
      - series: trestle_sync_duration_seconds_bucket{job="trestle",instance="a",le="+Inf"}
        values: 0+100x10 1100+100x10
    alert_rule_test:
      - { alertname: TrestleSlowSync, eval_time: 10m }
      - alertname: TrestleSlowSync
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, instance: a }
            exp_annotations:
              summary: The disk of a is slow to sync, and publishers wait for it.
              next: trestle cluster status

  - interval: 1m
    input_series:
      - series: trestle_requests_total{job="trestle",instance="a",api="sqs",outcome="ok"}
        values: 0+100x10 1100+100x10
      - series: trestle_requests_total{job="trestle",instance="a",api="sqs",outcome="failed"}
        values: 0+1x10 60+50x10
    alert_rule_test:
      - { alertname: TrestleRequestsFailing, eval_time: 10m }
      - alertname: TrestleRequestsFailing
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle }
            exp_annotations:
              summary: More than 5% of requests fail on the broker's side.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_unmatched_events_total{job="trestle",instance="a",account="1",kind="bus",name="orders"}
        values: 7x10 8x10
    alert_rule_test:
      - { alertname: TrestleUnmatchedEvents, eval_time: 10m }
      - alertname: TrestleUnmatchedEvents
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, account: "1", kind: bus, name: orders }
            exp_annotations:
              summary: Events on orders have matched no subscriber or rule.
              next: trestle unmatched orders

  - interval: 1m
    input_series:
      - series: trestle_refused_entries_total{job="trestle",instance="a",account="1",kind="bus",name="orders"}
        values: 7x10 8x10
    alert_rule_test:
      - { alertname: TrestleEntriesRefused, eval_time: 10m }
      - alertname: TrestleEntriesRefused
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, account: "1", kind: bus, name: orders }
            exp_annotations:
              summary: Publishers to orders have had entries failed.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_target_up{job="trestle",instance="a",account="1",kind="subscriber",name="billing",source="orders"}
        values: 1x10 0x10
    alert_rule_test:
      - { alertname: TrestleTargetDown, eval_time: 10m }
      - alertname: TrestleTargetDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, account: "1", kind: subscriber, name: billing, source: orders }
            exp_annotations:
              summary: The subscriber billing cannot deliver.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_failure_list_events{job="trestle",instance="a",account="1",kind="subscriber",name="billing",source="orders"}
        values: 0x10 3x10
    alert_rule_test:
      - { alertname: TrestleFailedEvents, eval_time: 10m }
      - alertname: TrestleFailedEvents
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, account: "1", kind: subscriber, name: billing, source: orders }
            exp_annotations:
              summary: The subscriber billing has events on its failure list.
              next: trestle failures billing --bus orders

  - interval: 1m
    input_series:
      - series: trestle_queue_visible_messages{job="trestle",instance="a",account="1",kind="queue",name="dead"}
        values: 0x10 3x10
      - series: trestle_queue_visible_messages{job="trestle",instance="a",account="2",kind="queue",name="dead"}
        values: 3x21
      - series: trestle_queue_visible_messages{job="trestle",instance="a",account="1",kind="queue",name="jobs"}
        values: 3x21
      - series: trestle_dead_letter_queue_info{job="trestle",instance="a",account="1",kind="queue",name="jobs",queue="dead"}
        values: 1x21
      - series: trestle_dead_letter_queue_info{job="trestle",instance="a",account="1",kind="queue",name="mail",queue="dead"}
        values: 1x21
    alert_rule_test:
      - { alertname: TrestleDeadLetters, eval_time: 10m }
      - alertname: TrestleDeadLetters
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, account: "1", kind: queue, name: dead }
            exp_annotations:
              summary: Messages are waiting in the dead-letter queue dead.
              next: trestle queue peek dead

  - interval: 1m
    input_series:
      - series: trestle_lag_seconds{job="trestle",instance="a",account="1",kind="subscriber",name="billing",source="orders"}
        values: 2x10 1000x10
      - series: trestle_paused{job="trestle",instance="a",account="1",kind="subscriber",name="billing",source="orders"}
        values: 0x10 0x10
      - series: trestle_lag_seconds{job="trestle",instance="a",account="1",kind="subscriber",name="paused",source="orders"}
        values: 5000x10 5000x10
      - series: trestle_paused{job="trestle",instance="a",account="1",kind="subscriber",name="paused",source="orders"}
        values: 1x10 1x10
    alert_rule_test:
      - { alertname: TrestleDeliveryBehind, eval_time: 10m }
      - alertname: TrestleDeliveryBehind
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, job: trestle, account: "1", kind: subscriber, name: billing, source: orders }
            exp_annotations:
              summary: The subscriber billing is more than 15 minutes behind.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_retention_used_ratio{job="trestle",instance="a",account="1",kind="subscriber",name="billing",source="orders"}
        values: 0.7x10 0.8x10
    alert_rule_test:
      - { alertname: TrestleNearRetention, eval_time: 10m }
      - alertname: TrestleNearRetention
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, account: "1", kind: subscriber, name: billing, source: orders }
            exp_annotations:
              summary: The subscriber billing has undelivered events that are close to the end of retention.
              next: trestle doctor

  - interval: 1m
    input_series:
      - series: trestle_expired_events_total{job="trestle",instance="a",account="1",kind="subscriber",name="billing",source="orders"}
        values: 4x10 9x10
    alert_rule_test:
      - { alertname: TrestleEventsExpired, eval_time: 10m }
      - alertname: TrestleEventsExpired
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: trestle, account: "1", kind: subscriber, name: billing, source: orders }
            exp_annotations:
              summary: Events have expired before the subscriber billing delivered them.
              next: trestle doctor
