# Prometheus rules for brokers that are scraped under the job name `escrow`.
groups:
  - name: escrow
    rules:
      - alert: EscrowDown
        expr: up{job="escrow"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log."

      - alert: EscrowRefusingSends
        expr: escrow_refusing_sends == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses sends because its disk is full. `escrow doctor` says who holds it."

      # Parked transactions are checked every ten minutes, but whoever waits for the message should not have to.
      - alert: EscrowTransactionsParked
        expr: escrow_transactions_parked > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Parked transactions: {{ $value }}. See `escrow txn list --state parked`."

      # On default settings a transaction is parked after about six minutes, unless there is no producer to ask.
      - alert: EscrowTransactionsStuck
        expr: escrow_oldest_pending_age_seconds > 600
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A transaction has been pending for {{ $value | humanizeDuration }}. Run `escrow doctor`."

      - alert: EscrowTransactionConflicts
        expr: increase(escrow_transaction_conflicts_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Verdicts contradicted each other. See `escrow txn list --state conflicted`.

      - alert: EscrowDeadLetters
        expr: escrow_dead_letters > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Dead letters of group {{ $labels.group }}: {{ $value }}. See `escrow dlq list`."

      # A group that is catching up is left alone, however far behind it is.
      - alert: EscrowConsumerFallingBehind
        expr: escrow_consumer_lag > 1000 and delta(escrow_consumer_lag[10m]) >= 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} is {{ $value | humanize }} messages behind in {{ $labels.topic }}."

      # Retention keeps a tenth of the disk free, or 4 GiB if that is less. Under half of that, what remains is owed.
      - alert: EscrowDiskNearlyFull
        expr: >-
          escrow_disk_available_bytes
            < clamp_max((escrow_disk_used_bytes + escrow_disk_available_bytes) / 20, 2 * 1024 ^ 3)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left. Run `escrow doctor`."

      - alert: EscrowSheddingSends
        expr: rate(escrow_sends_refused_total[2m]) > 0 unless escrow_refusing_sends == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is overloaded, and refuses some sends."

      - alert: EscrowSlowDisk
        expr: histogram_quantile(0.99, rate(escrow_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Syncs on {{ $labels.instance }} take over 100 ms, and every send waits for one."
