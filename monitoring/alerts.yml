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

  # Scrape every shard's port on every node. Only a shard's leader has the metrics above, except for its syncs.
  - name: escrow-cluster
    rules:
      - alert: EscrowShardHasNoLeader
        expr: max by (cluster_name, shard) (escrow_cluster_has_leader) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.cluster_name }} has no leader. Run `escrow cluster status`."

      - alert: EscrowShardOutage
        expr: escrow_cluster_outage == 1 and ignoring (role) escrow_cluster_role{role="leader"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} leads shard {{ $labels.shard }}, but refuses clients. Run `escrow cluster status`."

      # By the leader's account, since a node that is cut off remembers an old set. A restart is given five minutes.
      - alert: EscrowInSyncSetTooSmall
        expr: >-
          escrow_cluster_in_sync_replicas < escrow_cluster_wanted_replicas
            and ignoring (role) escrow_cluster_role{role="leader"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Shard {{ $labels.shard }} has only {{ $value }} replicas in sync. Run `escrow cluster status`."

      # One that is catching up is left alone, however far behind it is.
      - alert: EscrowFollowerFallingBehind
        expr: escrow_cluster_follower_lag_bytes > 64 * 1024 ^ 2 and delta(escrow_cluster_follower_lag_bytes[5m]) >= 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.follower }} is {{ $value | humanize1024 }}B behind on shard {{ $labels.shard }}."

      # All of a node's shards report the same.
      - alert: EscrowEtcdUnreachable
        expr: escrow_cluster_etcd_reachable{shard="0"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach etcd, so it can take part in no failover."

      # A rolling restart of five nodes stays within this.
      - alert: EscrowLeaderFlapping
        expr: >-
          max by (cluster_name, shard) (escrow_cluster_epoch)
            - max by (cluster_name, shard) (escrow_cluster_epoch offset 15m) > 5
        labels: { severity: warning }
        annotations:
          summary: "Shard {{ $labels.shard }} has had {{ $value }} leaders in 15 minutes. Look for stalls, or raise haTimeout."

      - alert: EscrowLogMended
        expr: increase(escrow_cluster_mended_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} found damage in its log, and mended it from a peer. Check its disk."
