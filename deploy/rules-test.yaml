# promtool test rules deploy/rules-test.yaml
# The live tests also replay each case through vmalert.
rule_files: [helm/lagtail/files/rules.yaml]

tests:
  - name: replicas raise one alert, with the policy's labels, and a 0 resolves it at once
    interval: 1m
    input_series:
      - &scraped {series: 'up{job="lagtail"}', values: '1x30'}
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStalled", team="x", pod="1"}', values: '1x9 0x15'}
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStalled", team="x", pod="2"}', values: '1x9 0x15'}
      - {series: 'kafka_consumergroup_alert{consumergroup="b", alert="KafkaGroupBehind", site="east"}', values: '1x30'}
      - {series: 'kafka_consumergroup_alert{consumergroup="b", alert="KafkaGroupBehind", site="west"}', values: '0x30'}
    promql_expr_test:
      - eval_time: 0m
        expr: &firing max without (alertstate, alertgroup) (last_over_time(ALERTS{alertstate="firing"}[30s]))
        exp_samples:
          - {value: 1, labels: '{alertname="KafkaGroupStalled", severity="critical", consumergroup="a", team="x"}'}
          - &east {value: 1, labels: '{alertname="KafkaGroupBehind", severity="warning", consumergroup="b", site="east"}'}
      - {eval_time: 10m, expr: *firing, exp_samples: [*east]}
      - {eval_time: 29m, expr: *firing, exp_samples: [*east]}

  - name: the pod moves, and is away for four minutes; its successor takes four more to be sure
    interval: 1m
    input_series:
      - {series: 'up{job="lagtail", pod="1"}', values: '1x5 stale'}
      - {series: 'up{job="lagtail", pod="2"}', values: '_x10 1x20'}
      - series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStopped", pod="1", instance="1", node="1", pod_template_hash="1"}'
        values: '1x5 stale'
      - series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStopped", pod="2", instance="2", node="2", pod_template_hash="2"}'
        values: '_x14 1x3 0x12'
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: [&stopped {value: 1, labels: '{alertname="KafkaGroupStopped", severity="warning", consumergroup="a"}'}]
      - {eval_time: 9m, expr: *firing, exp_samples: [*stopped]}
      - {eval_time: 13m, expr: *firing, exp_samples: [*stopped]}
      - {eval_time: 14m, expr: *firing, exp_samples: [*stopped]}
      - {eval_time: 18m, expr: *firing, exp_samples: []}

  - name: the group passes to another broker's sidecar, which sees it recover while the first's 1 is still kept
    interval: 1m
    input_series:
      - *scraped
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStopped", pod="kafka-0"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStopped", pod="kafka-1"}', values: '_x7 1x1 0x14 stale'}
    promql_expr_test:
      - {eval_time: 6m, expr: *firing, exp_samples: [*stopped]}
      - {eval_time: 7m, expr: *firing, exp_samples: [*stopped]}
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 26m, expr: *firing, exp_samples: []}

  - name: an alert of which nothing more is heard ends after ten minutes
    interval: 1m
    input_series:
      - *scraped
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupStopped"}', values: '1x5 stale'}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: [*stopped]}
      - {eval_time: 17m, expr: *firing, exp_samples: []}

  - name: lag that another replica knows is not unknown
    interval: 1m
    input_series:
      - *scraped
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupLagUnknown", pod="1"}', values: '1x9'}
      - {series: 'kafka_consumergroup_alert{consumergroup="b", alert="KafkaGroupLagUnknown", pod="1"}', values: '1x9'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="a", pod="1"}', values: '2x9'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="b", pod="1"}', values: '2x9'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="b", pod="2"}', values: '0x9'}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="KafkaGroupLagUnknown", severity="warning", consumergroup="a"}'}]

  - name: two tasks of one connector fail, through a restart of lagtail, and are mended
    interval: 1m
    input_series:
      - *scraped
      - {series: 'kafka_connect_task_state{connector="a", task="0", state="FAILED", instance="1"}', values: '1x5 stale'}
      - {series: 'kafka_connect_task_state{connector="a", task="1", state="FAILED", instance="1"}', values: '1x5 stale'}
      - {series: 'kafka_connect_task_state{connector="a", task="1", state="FAILED", instance="2"}', values: '_x10 1x3 stale'}
      - {series: 'kafka_connect_task_state{connector="b", task="0", state="PAUSED", instance="2"}', values: '_x10 1x20'}
      - {series: 'kafka_brokers{instance="1"}', values: '3x5 stale'}
      - {series: 'kafka_brokers{instance="2"}', values: '_x10 3x20'}
      - {series: 'lagtail_serving{instance="1"}', values: '1x5 stale'}
      - {series: 'lagtail_serving{instance="2"}', values: '_x10 1x20'}
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples: [&task {value: 1, labels: '{alertname="KafkaConnectTaskFailed", severity="critical", connector="a"}'}]
      - {eval_time: 9m, expr: *firing, exp_samples: [*task]}
      - {eval_time: 12m, expr: *firing, exp_samples: [*task]}
      - {eval_time: 16m, expr: *firing, exp_samples: []}

  - name: most records of one topic are dead letters, and a few of another
    interval: 1m
    input_series:
      - *scraped
      - {series: 'kafka_topic_dead_letter_ratio{topic="a", dead_letter_topic="a-dlt"}', values: '1x7 stale _x3 1x3 0x14'}
      - {series: 'kafka_topic_dead_letter_ratio{topic="b", dead_letter_topic="b-dlt"}', values: '0.05x9 0.9x2 0.05x17'}
    promql_expr_test:
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="KafkaTopicDeadLetters", severity="warning", topic="a", dead_letter_topic="a-dlt"}'}
      - {eval_time: 17m, expr: *firing, exp_samples: []}

  - name: a named group vanishes with its sidecar
    interval: 1m
    input_series:
      - *scraped
      - {series: 'lagtail_named_group{consumergroup="gone", instance="1"}', values: '1x5 stale'}
      - {series: 'lagtail_named_group{consumergroup="gone", instance="2"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_members{consumergroup="gone", instance="1"}', values: '2x5 stale'}
      - {series: 'lagtail_named_group{consumergroup="owned", instance="3"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_labels{consumergroup="owned", instance="3", team="x"}', values: '1x5 stale'}
      - {series: 'lagtail_named_group{consumergroup="redeployed", instance="4"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_members{consumergroup="redeployed", instance="5"}', values: '_x7 2x23'}
      - {series: 'lagtail_named_group{consumergroup="polled", instance="6"}', values: '1x30'}
      - {series: 'kafka_consumergroup_coordinator{consumergroup="polled", instance="6", cluster="labelled"}', values: '1x30'}
      - {series: 'lagtail_named_group{consumergroup="muted", instance="7"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_muted{consumergroup="muted", instance="7"}', values: '1x5 stale'}
      - {series: 'lagtail_named_group{consumergroup="muted-by-name", instance="8"}', values: '1x2 0x2 stale'}
      - {series: 'kafka_consumergroup_members{consumergroup="never-named", instance="9"}', values: '0x5 stale'}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="KafkaGroupVanished", severity="critical", consumergroup="gone"}'}
          - {value: 1, labels: '{alertname="KafkaGroupVanished", severity="critical", consumergroup="owned", team="x"}'}

  - name: one process has several clusters
    interval: 1m
    input_series:
      - *scraped
      - {series: 'lagtail_serving{job="lagtail", cluster="east"}', values: '1x30'}
      - {series: 'lagtail_serving{job="lagtail", cluster="west"}', values: '1x30'}
      - {series: 'lagtail_zookeeper_up{job="lagtail", cluster="east"}', values: '0x30'}
      - {series: 'lagtail_zookeeper_up{job="lagtail", cluster="west"}', values: '1x30'}
      - {series: 'lagtail_named_group{job="lagtail", cluster="east", consumergroup="twin"}', values: '1x30'}
      - {series: 'lagtail_named_group{job="lagtail", cluster="west", consumergroup="twin"}', values: '1x30'}
      - {series: 'kafka_consumergroup_members{job="lagtail", cluster="west", consumergroup="twin"}', values: '1x30'}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="KafkaGroupVanished", severity="critical", job="lagtail", cluster="east", consumergroup="twin"}'}
          - {value: 1, labels: '{alertname="LagtailZooKeeperDown", severity="critical", job="lagtail", cluster="east"}'}

  - name: Kafka is unreachable for twelve minutes
    interval: 1m
    input_series:
      - *scraped
      - {series: 'lagtail_serving{job="lagtail"}', values: '1x4 0x11 1x13'}
      - {series: 'lagtail_named_group{job="lagtail", consumergroup="a"}', values: '1x30'}
      - {series: 'kafka_consumergroup_members{job="lagtail", consumergroup="a"}', values: '1x4 stale _x11 1x13'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{job="lagtail", consumergroup="b"}', values: '0x4 3x11 0x13'}
    promql_expr_test:
      - eval_time: 16m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="LagtailStale", severity="critical", job="lagtail"}'}]
      - {eval_time: 18m, expr: *firing, exp_samples: []}

  - name: a broker or a shard gives no figures
    interval: 1m
    input_series:
      - *scraped
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-silent", broker="1", pod="1"}', values: '0x30'}
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-silent", broker="1", pod="2"}', values: '0x30'}
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-silent", broker="2", pod="1"}', values: '9000000000x30'}
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-fine", broker="1"}', values: '9000000000x30'}
      - {series: 'lagtail_serving{job="lagtail-cut-off", shard="0"}', values: '1x30'}
      - {series: 'lagtail_serving{job="lagtail-cut-off", shard="1"}', values: '0x30'}
      - {series: 'lagtail_serving{job="lagtail-fine", pod="1"}', values: '0x30'}
      - {series: 'lagtail_serving{job="lagtail-fine", pod="2"}', values: '1x30'}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="LagtailStale", severity="critical", job="lagtail-silent"}'}
          - {value: 1, labels: '{alertname="LagtailStale", severity="critical", job="lagtail-cut-off", shard="1"}'}

  - name: one of two installs in a namespace fails its scrapes, and then loses its target
    interval: 1m
    input_series:
      - {series: 'up{namespace="kafka", job="a-lagtail", pod="1"}', values: '1x30'}
      - {series: 'up{namespace="kafka", job="a-lagtail", pod="2"}', values: '0x30'}
      - {series: 'up{namespace="kafka", job="b-lagtail"}', values: '1x2 0x9 stale'}
      - {series: 'lagtail_serving{namespace="kafka", job="a-lagtail", pod="1"}', values: '1x30'}
      - {series: 'lagtail_serving{namespace="kafka", job="b-lagtail"}', values: '1x2 stale'}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: [&install {value: 1, labels: '{alertname="LagtailDown", severity="critical", namespace="kafka", job="b-lagtail"}'}]
      - {eval_time: 15m, expr: *firing, exp_samples: [*install]}
      - {eval_time: 29m, expr: *firing, exp_samples: [*install]}

  - name: one broker's sidecar dies, one site's instance, and one shard
    interval: 1m
    input_series:
      - *scraped
      - {series: 'lagtail_serving{job="lagtail", shard="broker 1"}', values: '1x30'}
      - {series: 'lagtail_serving{job="lagtail", shard="broker 2"}', values: '1x5 stale'}
      - {series: 'lagtail_serving{job="lagtail", kafka_labels="site=west", shard="broker 1"}', values: '1x5 stale'}
      - {series: 'lagtail_serving{job="lagtail", kafka_labels="site=west", shard="broker 2"}', values: '1x5 stale'}
      - {series: 'lagtail_serving{job="lagtail-sharded", shard="0"}', values: '1x30'}
      - {series: 'lagtail_serving{job="lagtail-sharded", shard="1"}', values: '1x5 stale'}
      - {series: 'lagtail_shards{job="lagtail-sharded", shard="0"}', values: '2x30'}
      - {series: 'lagtail_shards{job="lagtail-sharded", shard="1"}', values: '2x5 stale'}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="LagtailDown", severity="critical", job="lagtail", shard="broker 2"}'}
          - {value: 1, labels: '{alertname="LagtailDown", severity="critical", job="lagtail", kafka_labels="site=west"}'}
          - {value: 1, labels: '{alertname="LagtailShardMissing", severity="critical", job="lagtail-sharded"}'}
    alert_rule_test:
      - alertname: LagtailDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: lagtail, shard: broker 2}
            exp_annotations: {summary: No lagtail can be scraped in the job lagtail beside broker 2.}
          - exp_labels: {severity: critical, job: lagtail, kafka_labels: site=west}
            exp_annotations: {summary: No lagtail can be scraped in the job lagtail for site=west.}

  - name: there is no target at all
    interval: 1m
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="LagtailDown", severity="critical"}'}]

  - name: the text gives the figures of the alert's own site, under either name
    interval: 1m
    input_series:
      - *scraped
      - {series: 'kafka_consumergroup_alert{consumergroup="a", alert="KafkaGroupBehind", site="east", instance="1"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_total_lag_seconds{consumergroup="a", site="east", instance="1"}', values: '750.2x5 stale'}
      - {series: 'kafka_consumergroup_finding{consumergroup="a", finding="slow_member", site="east", instance="1"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="a", site="west", instance="2"}', values: '5000x30'}
      - {series: 'kafka_consumergroup_finding{consumergroup="a", finding="idle_members", site="west", instance="2"}', values: '1x30'}
    alert_rule_test:
      - alertname: KafkaGroupBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: a, site: east}
            exp_annotations:
              summary: a is too far behind.
              description: >-
                It is 12m 30s behind. It has the finding slow_member, so restart or move the member that it names.
                lagtail describe gives the evidence.
      - alertname: KafkaGroupBehind
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: a, site: east}
            exp_annotations:
              summary: a is too far behind.
              description: lagtail does not report on it just now, so the alert is kept from before.
