# Alerts for Trestle. Those about events drop the instance, so that a change of leader does not
# restart them. To test them: promtool test rules alerts.test.yml
groups:
  - name: trestle-nodes
    rules:
      - alert: TrestleNodeDown
        expr: up{job=~"trestle.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          next: trestle cluster status

      - alert: TrestleNoLeader
        expr: max by (job) (trestle_leader) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The cluster has no leader, and takes no events.
          next: trestle cluster status

      - alert: TrestleLeaderFlapping
        expr: max by (job) (delta(trestle_term[15m])) > 5
        labels: { severity: warning }
        annotations:
          summary: The cluster has held more than five elections in 15 minutes.
          next: trestle cluster status

      - alert: TrestleReplicaDown
        expr: max by (job, node) (trestle_replica_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Node {{ $labels.node }} is unreachable or not ready.
          next: trestle cluster status

      - alert: TrestleReplicaBehind
        expr: max by (job, node) (trestle_replica_lag_entries) >= 50000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Node {{ $labels.node }} is far behind the leader.
          next: trestle cluster status

      - alert: TrestleDiskLow
        expr: trestle_disk_free_bytes < trestle_disk_size_bytes / 10 and trestle_disk_free_bytes < 20 * 2 ^ 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The disk of {{ $labels.instance }} is nearly full.
          next: trestle doctor

      - alert: TrestleDiskFull
        expr: trestle_disk_full == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no room for more events."
          next: trestle doctor

      - alert: TrestleMemoryLow
        expr: trestle_memory_used_bytes{share=~"deduplication|catalog|connections"} >= trestle_memory_share_bytes * 7 / 8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has used nearly all of its memory's {{ $labels.share }} share."
          next: trestle doctor

      - alert: TrestleDamagedBlocks
        expr: trestle_damaged_blocks > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has damaged blocks with no good copy."
          next: trestle cluster status

      - alert: TrestleKeyMissing
        expr: max by (job, instance) (trestle_key_missing) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} lacks a master key."
          next: trestle keyring status

      - alert: TrestleSlowSync
        expr: histogram_quantile(0.99, rate(trestle_sync_duration_seconds_bucket[5m])) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The disk of {{ $labels.instance }} is slow to sync, and publishers wait for it.
          next: trestle cluster status

      - alert: TrestleRequestsFailing
        expr: sum by (job) (rate(trestle_requests_total{outcome="failed"}[5m])) > 0.05 * sum by (job) (rate(trestle_requests_total[5m]))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: More than 5% of requests fail on the broker's side.
          next: trestle doctor

  - name: trestle-events
    rules:
      - alert: TrestleUnmatchedEvents
        expr: sum without (instance) (increase(trestle_unmatched_events_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events on {{ $labels.name }} have matched no subscriber or rule.
          next: trestle unmatched {{ $labels.name }}

      - alert: TrestleEntriesRefused
        expr: sum without (instance) (increase(trestle_refused_entries_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Publishers to {{ $labels.name }} have had entries failed.
          next: trestle doctor

      - alert: TrestleTargetDown
        expr: max without (instance) (trestle_target_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} cannot deliver.
          next: trestle doctor

      - alert: TrestleFailedEvents
        expr: max without (instance) (trestle_failure_list_events) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} has events on its failure list.
          next: trestle failures {{ $labels.name }} --bus {{ $labels.source }}

      - alert: TrestleDeadLetters
        expr: |
          max without (instance) (trestle_queue_visible_messages) > 0 and on (job, account, name)
            label_replace(max by (job, account, queue) (trestle_dead_letter_queue_info), "name", "$1", "queue", "(.+)")
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Messages are waiting in the dead-letter queue {{ $labels.name }}.
          next: trestle queue peek {{ $labels.name }}

      - alert: TrestleDeliveryBehind
        expr: max without (instance) (trestle_lag_seconds{kind!="replay_feed"} unless trestle_paused == 1) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} is more than 15 minutes behind.
          next: trestle doctor

      - alert: TrestleNearRetention
        expr: max without (instance) (trestle_retention_used_ratio{kind!~"pipe|replay_feed"}) >= 0.75
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} has undelivered events that are close to the end of retention.
          next: trestle doctor

      - alert: TrestleEventsExpired
        expr: max without (instance) (increase(trestle_expired_events_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: Events have expired before the {{ $labels.kind }} {{ $labels.name }} delivered them.
          next: trestle doctor
