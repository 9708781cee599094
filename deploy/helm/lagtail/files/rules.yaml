# Each rule drops the instance and the pod, so that replicas raise one alert.
groups:
  - name: lagtail
    rules:
      - record: consumergroup:kafka_consumergroup_lag_seconds:max
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_group_lag_seconds)
      - record: consumergroup:kafka_consumergroup_lag:max
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_group_lag)
      - record: consumergroup:kafka_consumergroup_rebalances:increase15m
        expr: max by (cluster, namespace, job, consumergroup) (increase(kafka_consumergroup_rebalances_total[15m]))

      - alert: KafkaGroupBehind
        expr: consumergroup:kafka_consumergroup_lag_seconds:max > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $value | humanizeDuration }} behind."
          runbook_url: docs/runbook.md#kafkagroupbehind

      - alert: KafkaGroupStalled
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_status{status="stalled"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} is running and has stopped reading a partition."
          runbook_url: docs/runbook.md#kafkagroupstalled

      - alert: KafkaGroupStopped
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_status{status="stopped"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has no members, and records wait."
          runbook_url: docs/runbook.md#kafkagroupstopped

      - alert: KafkaGroupLosingData
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_status{status="losing_data"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Records were deleted before {{ $labels.consumergroup }} read them."
          runbook_url: docs/runbook.md#kafkagrouplosingdata

      - alert: KafkaGroupLagUnknown
        expr: min by (cluster, namespace, job, consumergroup) (kafka_consumergroup_group_unknown_lag_partitions) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.consumergroup }} is unknown, so its other alerts may not fire."
          runbook_url: docs/runbook.md#kafkagrouplagunknown

      - alert: KafkaGroupRebalanceStorm
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_finding{finding=~"rebalance_storm|member_flapping"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} keeps rebalancing."
          runbook_url: docs/runbook.md#kafkagrouprebalancestorm

      - alert: KafkaGroupRebalanceStuck
        expr: max by (cluster, namespace, job, consumergroup) (kafka_consumergroup_finding{finding="stuck_rebalance"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A rebalance of {{ $labels.consumergroup }} does not end."
          runbook_url: docs/runbook.md#kafkagrouprebalancestuck

      - alert: KafkaGroupMisconfigured
        expr: |-
          max by (cluster, namespace, job, consumergroup)
            (kafka_consumergroup_finding{finding=~"mixed_subscriptions|assigned_not_subscribed|unassigned_partitions"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The members of {{ $labels.consumergroup }} subscribe differently, or leave partitions unread."
          runbook_url: docs/runbook.md#kafkagroupmisconfigured

      - alert: KafkaGroupVanished
        expr: |-
          max by (cluster, namespace, job, consumergroup) (last_over_time(lagtail_named_group[6h]))
            unless on (namespace, consumergroup) kafka_consumergroup_members
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No sidecar reports {{ $labels.consumergroup }} any more."
          runbook_url: docs/runbook.md#kafkagroupvanished

      - alert: LagtailDown
        expr: max by (cluster, namespace, job) (up{job=~".*lagtail.*"}) == 0 or absent(up{job=~".*lagtail.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No lagtail can be scraped."
          runbook_url: docs/runbook.md#lagtaildown

      - alert: LagtailStale
        expr: |-
          max by (cluster, namespace, job) (lagtail_up * lagtail_ready) == 0
            or max by (cluster, namespace, job)
              (time() - max by (cluster, namespace, job, broker) (lagtail_last_refresh_timestamp_seconds)) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "lagtail gets no fresh figures from Kafka."
          runbook_url: docs/runbook.md#lagtailstale

      - alert: LagtailShardMissing
        expr: |-
          count by (cluster, namespace, job) (max by (cluster, namespace, job, shard) (lagtail_shards))
            < max by (cluster, namespace, job) (lagtail_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A shard of lagtail is missing, and so are its groups."
          runbook_url: docs/runbook.md#lagtailshardmissing
