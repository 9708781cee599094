# Each rule drops the instance and the pod, so that replicas raise one alert.
groups:
  - name: lagtail
    rules:
      # Under --metrics.compat=kafka-lag-exporter the group_lag names are that program's, and have a member_host.
      - record: consumergroup:kafka_consumergroup_lag_seconds:max
        expr: |-
          max by (cluster, namespace, job, consumergroup)
            (kafka_consumergroup_group_lag_seconds{member_host=""} or kafka_consumergroup_total_lag_seconds)
      - record: consumergroup:kafka_consumergroup_lag:max
        expr: |-
          max by (cluster, namespace, job, consumergroup)
            (kafka_consumergroup_group_lag{member_host=""} or kafka_consumergroup_total_lag)
      - record: consumergroup:kafka_consumergroup_rebalances:increase15m
        expr: max by (cluster, namespace, job, consumergroup) (increase(kafka_consumergroup_rebalances_total[15m]))

      - record: instance:lagtail_settled:info
        expr: lagtail_ready == 1 unless on (namespace, job, instance) time() - process_start_time_seconds < 240

      # The groups whose lagtail is away, or has just started. For those, each "held" series keeps its last value
      # until there is a new one, so that a restart resolves no alert. Where only --kafka.labels names the cluster,
      # lagtail's own series lack that label.
      - record: consumergroup:lagtail_restarting:info
        expr: |-
          group by (cluster, namespace, job, consumergroup) (
            (last_over_time(kafka_consumergroup_coordinator[5m]) or last_over_time(kafka_consumergroup_members[5m]))
              unless on (cluster, namespace, job, instance) instance:lagtail_settled:info
              unless on (namespace, job, instance) instance:lagtail_settled:info{cluster=""}
          )
      - record: consumergroup:kafka_consumergroup_lag_seconds:held
        expr: |-
          consumergroup:kafka_consumergroup_lag_seconds:max
            or (consumergroup:kafka_consumergroup_lag_seconds:held
              and on (cluster, namespace, job, consumergroup) consumergroup:lagtail_restarting:info)
      - record: consumergroup:kafka_consumergroup_status:held
        expr: |-
          (
            max by (cluster, namespace, job, consumergroup, status) (kafka_consumergroup_status{status!="ok"})
              or (consumergroup:kafka_consumergroup_status:held
                and on (cluster, namespace, job, consumergroup) consumergroup:lagtail_restarting:info)
          ) == 1
      - record: consumergroup:kafka_consumergroup_finding:held
        expr: |-
          max by (cluster, namespace, job, consumergroup, finding) (kafka_consumergroup_finding)
            or (consumergroup:kafka_consumergroup_finding:held
              and on (cluster, namespace, job, consumergroup) consumergroup:lagtail_restarting:info)
      - record: consumergroup:kafka_consumergroup_unknown_lag_partitions:held
        expr: |-
          min by (cluster, namespace, job, consumergroup) (kafka_consumergroup_group_unknown_lag_partitions)
            or (consumergroup:kafka_consumergroup_unknown_lag_partitions:held
              and on (cluster, namespace, job, consumergroup) consumergroup:lagtail_restarting:info)

      - record: consumergroup:kafka_consumergroup_skipped_offsets:increase15m
        expr: |-
          max by (cluster, namespace, job, consumergroup, how)
            (increase(kafka_consumergroup_skipped_offsets_total[15m])) > 0
      - record: consumergroup:lagtail_named_group:vanished
        expr: |-
          (
            max by (cluster, namespace, job, consumergroup) (last_over_time(lagtail_named_group{cluster!=""}[6h]))
              unless on (cluster, namespace, consumergroup)
                (kafka_consumergroup_members or kafka_consumergroup_coordinator or last_over_time(kafka_consumergroup_muted[6h]))
          ) or (
            max by (cluster, namespace, job, consumergroup) (last_over_time(lagtail_named_group{cluster=""}[6h]))
              unless on (namespace, consumergroup)
                (kafka_consumergroup_members or kafka_consumergroup_coordinator or last_over_time(kafka_consumergroup_muted[6h]))
          )
      # Without a policy, a group may be ten minutes behind, on top of the pauses that are normal for it.
      - record: consumergroup:kafka_consumergroup_lag_objective_seconds:max
        expr: |-
          max by (cluster, namespace, job, consumergroup) (last_over_time(kafka_consumergroup_lag_objective_seconds[5m]))
            or max by (cluster, namespace, job, consumergroup) (last_over_time(kafka_consumergroup_quiet_for_seconds[5m])) + 600
            or consumergroup:kafka_consumergroup_lag_seconds:held * 0 + 600

      # 1 for each group that is not muted, with its policies' labels. Each alert about a group is multiplied by it.
      - record: consumergroup:lagtail_routing:info
        expr: |-
          (
            topk by (cluster, namespace, job, consumergroup) (1, max without (instance, pod) (kafka_consumergroup_labels))
              or on (cluster, namespace, job, consumergroup) (consumergroup:lagtail_routing:info
                and on (cluster, namespace, job, consumergroup) (consumergroup:lagtail_restarting:info or consumergroup:lagtail_named_group:vanished))
              or on (cluster, namespace, job, consumergroup)
                group by (cluster, namespace, job, consumergroup) ({__name__=~"consumergroup:.+:(held|increase15m|vanished)"})
          ) unless on (cluster, namespace, job, consumergroup) last_over_time(kafka_consumergroup_muted[5m])

      - alert: KafkaGroupBehind
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            (
              consumergroup:kafka_consumergroup_lag_seconds:held > consumergroup:kafka_consumergroup_lag_objective_seconds:max
                or (consumergroup:kafka_consumergroup_lag_seconds:held > consumergroup:kafka_consumergroup_lag_objective_seconds:max / 4
                  and ignoring (status) consumergroup:kafka_consumergroup_status:held{status="falling_behind"})
            )
            unless ignoring (status) consumergroup:kafka_consumergroup_status:held{status=~"stopped|stalled|losing_data"}
            unless ignoring (finding) consumergroup:kafka_consumergroup_finding:held{finding=~"rebalance_storm|member_flapping"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $value | humanizeDuration }} behind."
          runbook_url: docs/runbook.md#kafkagroupbehind

      - alert: KafkaGroupStalled
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_status:held{status="stalled"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} is running and has stopped reading a partition."
          runbook_url: docs/runbook.md#kafkagroupstalled

      - alert: KafkaGroupStopped
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_status:held{status="stopped"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has no members, and records wait."
          runbook_url: docs/runbook.md#kafkagroupstopped

      - alert: KafkaGroupLosingData
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_status:held{status="losing_data"}
              or consumergroup:kafka_consumergroup_skipped_offsets:increase15m{how="retention"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Records were deleted before {{ $labels.consumergroup }} read them."
          runbook_url: docs/runbook.md#kafkagrouplosingdata

      - alert: KafkaGroupRetentionRisk
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="retention_risk"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Retention is about to delete records that {{ $labels.consumergroup }} has not read."
          runbook_url: docs/runbook.md#kafkagroupretentionrisk

      - alert: KafkaGroupOffsetsExpiring
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="offsets_expiring"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The broker is about to delete the offsets of {{ $labels.consumergroup }}."
          runbook_url: docs/runbook.md#kafkagroupoffsetsexpiring

      - alert: KafkaGroupSkippedOffsets
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_skipped_offsets:increase15m{how="reset"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        labels: {severity: warning}
        annotations:
          summary: "A reset moved {{ $labels.consumergroup }} past records that it had not read."
          runbook_url: docs/runbook.md#kafkagroupskippedoffsets

      - alert: KafkaGroupCommitPastEnd
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="commit_past_end"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has a commit beyond the end of its partition."
          runbook_url: docs/runbook.md#kafkagroupcommitpastend

      - alert: KafkaGroupNeverCommitted
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="never_committed"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.consumergroup }} has members and no commit, while records arrive."
          runbook_url: docs/runbook.md#kafkagroupnevercommitted

      - alert: KafkaGroupLagUnknown
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_unknown_lag_partitions:held > 0
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.consumergroup }} is unknown, so its other alerts may not fire."
          runbook_url: docs/runbook.md#kafkagrouplagunknown

      - alert: KafkaGroupRebalanceStorm
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding=~"rebalance_storm|member_flapping"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} keeps rebalancing."
          runbook_url: docs/runbook.md#kafkagrouprebalancestorm

      - alert: KafkaGroupNearPollLimit
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="near_poll_limit"}
              unless ignoring (finding, status) consumergroup:kafka_consumergroup_status:held{status="falling_behind"}
              unless ignoring (finding) consumergroup:kafka_consumergroup_finding:held{finding=~"rebalance_storm|member_flapping"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A member of {{ $labels.consumergroup }} is close to being evicted for slow batches."
          runbook_url: docs/runbook.md#kafkagroupnearpolllimit

      - alert: KafkaGroupCommitFlood
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="commit_flood"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.consumergroup }} floods its offsets partition with commits."
          runbook_url: docs/runbook.md#kafkagroupcommitflood

      - alert: KafkaGroupRedeliveries
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="redelivered_records"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.consumergroup }} keeps getting records that it does not accept."
          runbook_url: docs/runbook.md#kafkagroupredeliveries

      - alert: KafkaGroupRebalanceStuck
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding="stuck_rebalance"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A rebalance of {{ $labels.consumergroup }} does not end."
          runbook_url: docs/runbook.md#kafkagrouprebalancestuck

      - alert: KafkaGroupMisconfigured
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:kafka_consumergroup_finding:held{finding=~"mixed_subscriptions|assigned_not_subscribed|unassigned_partitions"}
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The members of {{ $labels.consumergroup }} subscribe differently, or leave partitions unread."
          runbook_url: docs/runbook.md#kafkagroupmisconfigured

      - alert: KafkaGroupVanished
        expr: |-
          max by (cluster, namespace, job, consumergroup) (
            consumergroup:lagtail_named_group:vanished
          ) * on (cluster, namespace, job, consumergroup) group_right consumergroup:lagtail_routing:info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No sidecar reports {{ $labels.consumergroup }} any more."
          runbook_url: docs/runbook.md#kafkagroupvanished

      - alert: LagtailDown
        expr: |-
          max by (cluster, namespace, job) (up{job=~".*lagtail.*"}) == 0
            or absent(up{job=~".*lagtail.*"})
            or (
              group by (cluster, namespace, job, kafka_labels) (last_over_time(lagtail_serving[6h]))
                unless on (cluster, namespace, job, kafka_labels) lagtail_serving
                and on (namespace, job) lagtail_serving
            )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No lagtail can be scraped{{ with $labels.kafka_labels }} for {{ . }}{{ end }}."
          runbook_url: docs/runbook.md#lagtaildown

      - alert: LagtailStale
        expr: |-
          max by (cluster, namespace, job, kafka_labels, shard) (lagtail_serving) == 0
            or on (cluster, namespace, job) max by (cluster, namespace, job)
              (time() - max by (cluster, namespace, job, broker) (lagtail_last_refresh_timestamp_seconds)) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "lagtail gets no fresh figures from Kafka."
          runbook_url: docs/runbook.md#lagtailstale

      - alert: LagtailZooKeeperDown
        expr: max by (cluster, namespace, job) (lagtail_zookeeper_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "lagtail cannot watch ZooKeeper, so the groups there are missing."
          runbook_url: docs/runbook.md#lagtailzookeeperdown

      - alert: LagtailShardMissing
        expr: |-
          count by (cluster, namespace, job) (max by (cluster, namespace, job, shard) (lagtail_shards))
            < max by (cluster, namespace, job) (lagtail_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A shard of lagtail is missing, and so are its groups."
          runbook_url: docs/runbook.md#lagtailshardmissing
