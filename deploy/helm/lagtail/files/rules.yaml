# lagtail decides each alert about a group, and these rules relay it. docs/alerts.md explains them.
groups:
  # Each rule takes what lagtail serves now, or else what it last served, which rides out a restart. It drops the labels
  # that change when a pod moves, so that replicas and their successors raise one alert. The two alerts that can take
  # longest to be seen again after a restart are kept for 14 minutes.
  - name: lagtail-groups
    rules:
      - alert: KafkaGroupLosingData
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupLosingData"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupLosingData"}[10m]))) == 1
        labels: {severity: critical}
        annotations:
          summary: "Records were deleted before {{ $labels.consumergroup }} read them. Raise the topic's retention to stop the loss."
          description: &what-is-known |-
            {{- $alert := printf "consumergroup=%q" $labels.consumergroup }}
            {{- range $name, $value := $labels }}
              {{- if not (match "^(consumergroup|alertname|alertgroup|severity)$" $name) }}
                {{- $alert = printf "%s, %s=%q" $alert $name $value }}
              {{- end }}
            {{- end }}
            {{- $firing := printf "kafka_consumergroup_alert{%s} == 1" $alert }}
            {{- $own := printf "{consumergroup=%q, member_host=''} and on (cluster, namespace, job, instance) %s" $labels.consumergroup $firing }}
            {{- if query $firing }}
              {{- with printf "round(max(kafka_consumergroup_group_lag_seconds%s or kafka_consumergroup_total_lag_seconds%s))" $own $own | query -}}
                It is {{ . | first | value | humanizeDuration }} behind.
              {{- else -}}
                It is not known how far behind it is.
              {{- end }}
              {{- range printf "max by (finding) (kafka_consumergroup_finding%s)" $own | query }}
                {{- $finding := label "finding" . }} It has the finding {{ $finding }}
                {{- if eq $finding "blocked_partition" }}, so look in the owner's log for a record that it keeps retrying
                {{- else if eq $finding "member_flapping" "rebalance_storm" }}, so ask lagtail rebalances who leaves and why
                {{- else if eq $finding "hot_partition" }}, so spread the key; more members will not help
                {{- else if eq $finding "slow_member" }}, so restart or move the member that it names
                {{- else if eq $finding "under_provisioned" }}, so add members, or partitions if those are too few
                {{- end }}.
              {{- end }} lagtail describe gives the evidence.
            {{- else -}}
              lagtail does not report on it just now, so the alert is kept from before.
            {{- end }}

      - alert: KafkaGroupRetentionRisk
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupRetentionRisk"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupRetentionRisk"}[10m]))) == 1
        labels: {severity: critical}
        annotations:
          summary: "Retention is about to delete records that {{ $labels.consumergroup }} has not read. Raise the topic's retention."
          description: *what-is-known

      - alert: KafkaGroupRebalanceStuck
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupRebalanceStuck"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupRebalanceStuck"}[10m]))) == 1
        labels: {severity: critical}
        annotations:
          summary: "A rebalance of {{ $labels.consumergroup }} does not end. Find the member that does not poll."
          description: *what-is-known

      - alert: KafkaGroupOpenTransaction
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupOpenTransaction"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupOpenTransaction"}[10m]))) == 1
        labels: {severity: critical}
        annotations:
          summary: "An open transaction holds {{ $labels.consumergroup }} back. Find its producer."
          description: *what-is-known

      - alert: KafkaGroupStalled
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupStalled"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupStalled"}[10m]))) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} is running and has stopped reading a partition."
          description: *what-is-known

      - alert: KafkaGroupStopped
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupStopped"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupStopped"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has no members, and records wait. Find out why the application is not running."
          description: *what-is-known

      - alert: KafkaGroupRebalanceStorm
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupRebalanceStorm"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupRebalanceStorm"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} keeps rebalancing."
          description: *what-is-known

      - alert: KafkaGroupBehind
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupBehind"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupBehind"}[14m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} is too far behind."
          description: *what-is-known

      - alert: KafkaGroupNearPollLimit
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupNearPollLimit"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupNearPollLimit"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "A member of {{ $labels.consumergroup }} is close to being evicted for slow batches. Lower max.poll.records."
          description: *what-is-known

      - alert: KafkaGroupMisconfigured
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupMisconfigured"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupMisconfigured"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "The clients of {{ $labels.consumergroup }} get in the way of each other, or leave partitions unread. Compare their settings."
          description: *what-is-known

      - alert: KafkaGroupOffsetsExpiring
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupOffsetsExpiring"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupOffsetsExpiring"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "The broker is about to delete the offsets of {{ $labels.consumergroup }}. Start it before then, unless it is retired."
          description: *what-is-known

      - alert: KafkaGroupSkippedOffsets
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupSkippedOffsets"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupSkippedOffsets"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "A reset, by hand or by auto.offset.reset, moved {{ $labels.consumergroup }} past records that it had not read."
          description: *what-is-known

      - alert: KafkaGroupCommitPastEnd
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupCommitPastEnd"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupCommitPastEnd"}[10m]))) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has a commit beyond the end of its partition. Check its offsets before the log grows."
          description: *what-is-known

      - alert: KafkaGroupLagUnknown
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupLagUnknown"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupLagUnknown"}[10m]))) == 1
          # Another replica knows it.
          unless on (cluster, namespace, job, consumergroup) min by (cluster, namespace, job, consumergroup)
            (kafka_consumergroup_group_unknown_lag_partitions) == 0
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.consumergroup }} is unknown, so its other alerts may not fire. Run lagtail check."
          description: *what-is-known

      - alert: KafkaGroupNeverCommitted
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupNeverCommitted"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupNeverCommitted"}[14m]))) == 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.consumergroup }} has members and no commit, while records arrive. Check that it is meant to commit."
          description: *what-is-known

      - alert: KafkaGroupCommitFlood
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupCommitFlood"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupCommitFlood"}[10m]))) == 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.consumergroup }} floods its offsets partition with commits. Have it commit on a timer."
          description: *what-is-known

      - alert: KafkaGroupRedeliveries
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_consumergroup_alert{alert="KafkaGroupRedeliveries"})
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_consumergroup_alert{alert="KafkaGroupRedeliveries"}[10m]))) == 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.consumergroup }} keeps getting records that it does not accept. Look in its members' logs."
          description: *what-is-known

  # These are about no group. Each keeps its last value while lagtail restarts.
  - name: lagtail-frameworks
    rules:
      - alert: KafkaConnectTaskFailed
        expr: |-
          max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version, task, state) (
            kafka_connect_task_state{state="FAILED"}
            or last_over_time(kafka_connect_task_state{state="FAILED"}[10m])
              unless on (cluster, namespace, job) (kafka_brokers and on (namespace, job, instance) lagtail_serving == 1)
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A task of the connector {{ $labels.connector }} has failed, and Connect will not restart it."
          description: Its error is under /api/v1/connectors in lagtail. Mend the cause, and then restart the task.

      - alert: KafkaTopicDeadLetters
        expr: |-
          (max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (kafka_topic_dead_letter_ratio)
          or max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version)
            (last_over_time(kafka_topic_dead_letter_ratio[10m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the records of {{ $labels.topic }} end in {{ $labels.dead_letter_topic }}."
          description: A listener gives up on them, so its group shows no lag. Look in its log, or at the dead letters' headers.

  # These are about a lagtail that is gone or cut off, so it cannot decide them itself.
  - name: lagtail
    rules:
      - alert: KafkaGroupVanished
        expr: |-
          # Each group that --group has named, with its policy's labels if it has any.
          max without (alert, instance, pod, node, kubernetes_pod_name, pod_template_hash, controller_revision_hash,
              statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version) (
            last_over_time(kafka_consumergroup_labels[6h])
              and on (namespace, job, instance, consumergroup) last_over_time(lagtail_named_group[6h])
            or on (namespace, job, instance, consumergroup) last_over_time(lagtail_named_group[6h])
          )
          # Somebody reports it, or it is muted.
          unless on (cluster, namespace, consumergroup)
            (kafka_consumergroup_members or kafka_consumergroup_coordinator or last_over_time(kafka_consumergroup_muted[6h]))
          # The same, where the cluster is named only by --kafka.labels, which lagtail's own series lack.
          unless on (cluster, namespace, consumergroup) group by (namespace, consumergroup)
            (kafka_consumergroup_members or kafka_consumergroup_coordinator or last_over_time(kafka_consumergroup_muted[6h]))
          # This alert alone is muted, or LagtailStale tells of it.
          unless on (namespace, consumergroup) (
            last_over_time(lagtail_named_group[6h]) == 0
            or lagtail_named_group and on (cluster, namespace, job, instance) lagtail_serving == 0
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No sidecar reports {{ $labels.consumergroup }} any more. Check that the application runs."

      - alert: LagtailDown
        expr: |-
          # A whole install.
          group by (cluster, namespace, job) (last_over_time(up{job=~".*lagtail.*"}[6h]))
            unless on (cluster, namespace, job) up{job=~".*lagtail.*"} == 1
          # The instances for one of its clusters.
          or group by (cluster, namespace, job, kafka_labels) (last_over_time(lagtail_serving[6h]))
            and on (namespace, job) lagtail_serving
            unless on (cluster, namespace, job, kafka_labels) lagtail_serving
          # One broker's sidecar.
          or group by (cluster, namespace, job, kafka_labels, shard) (last_over_time(lagtail_serving{shard=~"broker .*"}[6h]))
            and on (cluster, namespace, job, kafka_labels) lagtail_serving
            unless on (cluster, namespace, job, kafka_labels, shard) lagtail_serving
          or absent(last_over_time(up{job=~".*lagtail.*"}[6h]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            No lagtail can be scraped{{ with $labels.job }} in the job {{ . }}{{ end }}
            {{- with $labels.cluster }} for the cluster {{ . }}{{ end }}
            {{- with $labels.kafka_labels }} for {{ . }}{{ end }}
            {{- with $labels.shard }} beside {{ . }}{{ end }}.

      - alert: LagtailStale
        expr: |-
          max by (cluster, namespace, job, kafka_labels, shard) (lagtail_serving) == 0
            or on (cluster, namespace, job) max by (cluster, namespace, job)
              (time() - max by (cluster, namespace, job, broker) (lagtail_last_refresh_timestamp_seconds)) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "lagtail gets no fresh figures from Kafka. Its log and /readyz say why."

      - alert: LagtailZooKeeperDown
        expr: max by (cluster, namespace, job) (lagtail_zookeeper_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "lagtail cannot watch ZooKeeper, so the groups there are missing."

      - alert: LagtailShardMissing
        expr: |-
          count by (cluster, namespace, job) (max by (cluster, namespace, job, shard) (lagtail_shards))
            < max by (cluster, namespace, job) (lagtail_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A shard of lagtail is missing, and so are its groups."
