# For `promtool test rules`. In each test instance `b` must stay silent.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="escrow",instance="a"}', values: 1 0 0 }
      - { series: 'up{job="escrow",instance="b"}', values: 1 1 0 }
    alert_rule_test:
      - alertname: EscrowDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, job: escrow, instance: a }
            exp_annotations: { summary: a does not answer. Read its log. }

  - interval: 1m
    input_series:
      - { series: 'escrow_refusing_sends{instance="a"}', values: 0 1 }
      - { series: 'escrow_refusing_sends{instance="b"}', values: 1 0 }
    alert_rule_test:
      - alertname: EscrowRefusingSends
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: a refuses sends because its disk is full. `escrow doctor` says who holds it. }

  - interval: 1m
    input_series:
      - { series: 'escrow_transactions_parked{instance="a"}', values: 0 1 3 }
      - { series: 'escrow_transactions_parked{instance="b"}', values: 1 1 0 }
    alert_rule_test:
      - alertname: EscrowTransactionsParked
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "Parked transactions: 3. See `escrow txn list --state parked`." }

  - interval: 1m
    input_series:
      - { series: 'escrow_oldest_pending_age_seconds{instance="a"}', values: 0+60x12 }
      - { series: 'escrow_oldest_pending_age_seconds{instance="b"}', values: 360+0x12 }
    alert_rule_test:
      - alertname: EscrowTransactionsStuck
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: A transaction has been pending for 12m 0s. Run `escrow doctor`. }

  - interval: 1m
    input_series:
      - { series: 'escrow_transaction_conflicts_total{instance="a"}', values: 4 4 5 }
      - { series: 'escrow_transaction_conflicts_total{instance="b"}', values: 4 4 0 } # A restart.
    alert_rule_test:
      - alertname: EscrowTransactionConflicts
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: Verdicts contradicted each other. See `escrow txn list --state conflicted`. }

  - interval: 1m
    input_series:
      - { series: 'escrow_dead_letters{instance="a",group="billing"}', values: 2+0x5 }
      - { series: 'escrow_dead_letters{instance="b",group="billing"}', values: 0+0x5 }
    alert_rule_test:
      - alertname: EscrowDeadLetters
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, group: billing }
            exp_annotations: { summary: "Dead letters of group billing: 2. See `escrow dlq list`." }

  - interval: 1m
    input_series:
      - { series: 'escrow_consumer_lag{instance="a",group="billing",topic="orders"}', values: 2000+100x20 }
      - { series: 'escrow_consumer_lag{instance="b",group="billing",topic="orders"}', values: 90000-100x20 }
    alert_rule_test:
      - alertname: EscrowConsumerFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, group: billing, topic: orders }
            exp_annotations: { summary: Group billing is 4k messages behind in orders. }

  - interval: 1m
    input_series:
      - { series: 'escrow_disk_used_bytes{instance="a"}', values: 1e12+0x5 }
      - { series: 'escrow_disk_available_bytes{instance="a"}', values: 1073741824+0x5 }
      - { series: 'escrow_disk_used_bytes{instance="b"}', values: 1e12+0x5 }
      - { series: 'escrow_disk_available_bytes{instance="b"}', values: 4294967296+0x5 }
    alert_rule_test:
      - alertname: EscrowDiskNearlyFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: a has 1GiB of disk left. Run `escrow doctor`. }

  - interval: 1m
    input_series:
      - { series: 'escrow_sends_refused_total{instance="a"}', values: 0+10x7 }
      - { series: 'escrow_refusing_sends{instance="a"}', values: 0+0x7 }
      - { series: 'escrow_sends_refused_total{instance="b"}', values: 0+10x7 }
      - { series: 'escrow_refusing_sends{instance="b"}', values: 1+0x7 }
    alert_rule_test:
      - alertname: EscrowSheddingSends
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "a is overloaded, and refuses some sends." }

  - interval: 1m
    input_series:
      - { series: 'escrow_sync_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+90x12 }
      - { series: 'escrow_sync_duration_seconds_bucket{instance="a",le="0.25"}', values: 0+100x12 }
      - { series: 'escrow_sync_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x12 }
      - { series: 'escrow_sync_duration_seconds_bucket{instance="b",le="0.1"}', values: 0+999x12 }
      - { series: 'escrow_sync_duration_seconds_bucket{instance="b",le="0.25"}', values: 0+1000x12 }
      - { series: 'escrow_sync_duration_seconds_bucket{instance="b",le="+Inf"}', values: 0+1000x12 }
    alert_rule_test:
      - alertname: EscrowSlowDisk
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "Syncs on a take over 100 ms, and every send waits for one." }

  # From here on, shard 1 must stay silent too.
  - interval: 1m
    input_series:
      - { series: 'escrow_cluster_has_leader{instance="a",cluster_name="c",shard="0"}', values: 1 0 0 }
      - { series: 'escrow_cluster_has_leader{instance="b",cluster_name="c",shard="0"}', values: 1 0 0 }
      - { series: 'escrow_cluster_has_leader{instance="a",cluster_name="c",shard="1"}', values: 1 1 1 }
      - { series: 'escrow_cluster_has_leader{instance="b",cluster_name="c",shard="1"}', values: 0 0 0 }
    alert_rule_test:
      - alertname: EscrowShardHasNoLeader
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, cluster_name: c, shard: "0" }
            exp_annotations: { summary: Shard 0 of c has no leader. Run `escrow cluster status`. }

  - interval: 1m
    input_series:
      - { series: 'escrow_cluster_role{instance="a",shard="0",role="leader"}', values: 1+0x6 }
      - { series: 'escrow_cluster_role{instance="b",shard="0",role="leader"}', values: 0+0x6 }
      - { series: 'escrow_cluster_role{instance="b",shard="0",role="follower"}', values: 1+0x6 }
      - { series: 'escrow_cluster_role{instance="a",shard="1",role="leader"}', values: 1+0x6 }
      - { series: 'escrow_cluster_outage{instance="a",shard="0"}', values: 0 1 1 }
      - { series: 'escrow_cluster_outage{instance="b",shard="0"}', values: 0 1 1 }
      - { series: 'escrow_cluster_outage{instance="a",shard="1"}', values: 0 0 1 }
      - { series: 'escrow_cluster_wanted_replicas{instance="a",shard="0"}', values: 3+0x6 }
      - { series: 'escrow_cluster_wanted_replicas{instance="b",shard="0"}', values: 3+0x6 }
      - { series: 'escrow_cluster_wanted_replicas{instance="a",shard="1"}', values: 3+0x6 }
      - { series: 'escrow_cluster_in_sync_replicas{instance="a",shard="0"}', values: 3 2+0x5 }
      - { series: 'escrow_cluster_in_sync_replicas{instance="b",shard="0"}', values: 3 2+0x5 }
      - { series: 'escrow_cluster_in_sync_replicas{instance="a",shard="1"}', values: 3 2 2 2 3 3 3 }
    alert_rule_test:
      - alertname: EscrowShardOutage
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, shard: "0" }
            exp_annotations: { summary: "a leads shard 0, but refuses clients. Run `escrow cluster status`." }
      - alertname: EscrowInSyncSetTooSmall
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, shard: "0" }
            exp_annotations: { summary: Shard 0 has only 2 replicas in sync. Run `escrow cluster status`. }

  - interval: 1m
    input_series:
      - { series: 'escrow_cluster_follower_lag_bytes{shard="0",follower="a"}', values: 0+104857600x10 }
      - { series: 'escrow_cluster_follower_lag_bytes{shard="0",follower="b"}', values: 9000000000-100000000x10 }
      - { series: 'escrow_cluster_follower_lag_bytes{shard="1",follower="a"}', values: 4096+4096x10 }
    alert_rule_test:
      - alertname: EscrowFollowerFallingBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, shard: "0", follower: a }
            exp_annotations: { summary: a is 1000MiB behind on shard 0. }

  - interval: 1m
    input_series:
      - { series: 'escrow_cluster_etcd_reachable{instance="a",shard="0"}', values: 1 0 0 }
      - { series: 'escrow_cluster_etcd_reachable{instance="a",shard="1"}', values: 1 0 0 }
      - { series: 'escrow_cluster_etcd_reachable{instance="b",shard="0"}', values: 1 1 0 }
      - { series: 'escrow_cluster_mended_total{instance="a",shard="0"}', values: 0 0 1 }
      - { series: 'escrow_cluster_mended_total{instance="b",shard="0"}', values: 4 4 4 }
    alert_rule_test:
      - alertname: EscrowEtcdUnreachable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, shard: "0" }
            exp_annotations: { summary: "a cannot reach etcd, so it can take part in no failover." }
      - alertname: EscrowLogMended
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, shard: "0" }
            exp_annotations: { summary: "a found damage in its log, and mended it from a peer. Check its disk." }

  - interval: 5m
    input_series:
      - { series: 'escrow_cluster_epoch{instance="a",cluster_name="c",shard="0"}', values: 1 3 5 8 }
      - { series: 'escrow_cluster_epoch{instance="a",cluster_name="c",shard="1"}', values: 40 43 45 45 }
      - { series: 'escrow_cluster_epoch{instance="b",cluster_name="c",shard="1"}', values: 2 2 2 45 }
    alert_rule_test:
      - alertname: EscrowLeaderFlapping
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, cluster_name: c, shard: "0" }
            exp_annotations:
              summary: "Shard 0 has had 7 leaders in 15 minutes. Look for stalls, or raise haTimeout."

  # A leader that becomes a follower loses its broker's metrics, and counts from zero when it leads again.
  - interval: 1m
    input_series:
      - { series: 'escrow_transactions_parked{instance="b"}', values: 0 1 stale }
      - { series: 'escrow_transaction_conflicts_total{instance="b"}', values: 5 5 stale _ 0 0 }
    alert_rule_test:
      - { alertname: EscrowTransactionsParked, eval_time: 3m, exp_alerts: [] }
      - { alertname: EscrowTransactionConflicts, eval_time: 5m, exp_alerts: [] }
