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
