package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// Between backticks, PromQL takes quotes and backslashes as they are.
const thisGroup = ", consumergroup=`${group:raw}`"

func own(name string) string {
	return fmt.Sprintf(`kafka_consumergroup_%s{%s%s}`, name, scope, thisGroup)
}

func oneGroup() *dashboard.DashboardBuilder {
	highest := func(name string) string { return "max(" + own(name) + ")" }
	byTopic := func(name string) line { return line{"max by (topic) (" + own(name) + ")", "{{topic}}"} }
	recent := func(name, label string) line {
		return line{fmt.Sprintf("round(max by (%s) (increase(%s[5m])))", label, own(name)), "{{" + label + "}}"}
	}
	// Not rate(): offsets are gauges, and a rewind would read as a counter that started again from 0.
	pace := func(offsets string) string {
		return "sum by (topic) (max by (topic, partition) (clamp_min(deriv(" + offsets + "[$__rate_interval]), 0)))"
	}
	inTheRange := fmt.Sprintf("last_over_time(%s[$__range]) or last_over_time(%s[$__range])", series("coordinator"), series("members"))
	rebalances := dashboard.NewAnnotationQueryBuilder().Name("Rebalances").Datasource(source).Enable(true).IconColor("orange").
		Expr(highest("last_rebalance_timestamp_seconds") + " * 1000").UseValueForTime(true).TitleFormat("Rebalance").Step("15s")
	return board("lagtail-group", "Kafka consumer group", "How far behind one group is, and why it rebalances.").
		WithVariable(clusterVariable()).
		WithVariable(variable("group", "Group", "query_result(group by (consumergroup) ("+inTheRange+"))").Regex(`/consumergroup="(.*)"/`)).
		Annotation(rebalances).
		WithPanel(figure("Firing alerts", "The alerts that lagtail has raised about the group.", "none", 1,
			"max by (alert) ("+firing(thisGroup)+`) or on () label_replace(0 * max(`+everyGroup(thisGroup)+`), "alert", "none", "", "")`).
			TextMode(common.BigValueTextModeName).Span(24).Height(3)).
		WithPanel(figure("Status", "The status, and any findings. lagtail's own page has the evidence.", "none", 1,
			"max by (problem) ("+problems(thisGroup)+`) or on () label_replace(0 * max(`+own("status")+`), "problem", "ok", "", "")`).
			TextMode(common.BigValueTextModeName)).
		WithPanel(figure("Behind", "Age of the oldest unread record.", "s", 600, "max("+groupLag("lag_seconds", thisGroup)+")")).
		WithPanel(figure("Lag", "Offsets not yet committed, over the topics that it reads.", "short", 0, "max("+groupLag("lag", thisGroup)+")")).
		WithPanel(figure("Members", "Members of the group now.", "none", 0, highest("members"))).
		WithPanel(graph("Seconds behind", "Age of the oldest unread record. Upright lines are rebalances.", "s", byTopic("max_lag_seconds"))).
		WithPanel(graph("Offsets behind", "Lag of each topic. Upright lines are rebalances.", "short", byTopic("lag_sum"))).
		WithPanel(graph("Read against written", "Offsets a second. Lag grows while more is written than read.", "cps",
			line{pace(own("current_offset")), "read {{topic}}"},
			line{pace("kafka_topic_partition_current_offset{"+scope+"}") + " and on (topic) " + own("lag_sum"), "written {{topic}}"})).
		WithPanel(graph("Worst partitions", "One partition far behind the rest points to a hot key or one slow member.", "short",
			line{"topk(10, max by (topic, partition) (" + own("lag") + "))", "{{topic}} {{partition}}"})).
		WithPanel(graph("Time left", "Until a backlog is read, until retention may delete it, and until the offsets may expire.", "s",
			line{byTopic("catch_up_seconds").query + " or 0 * (" + byTopic("lag_sum").query + " == 0)", "to catch up on {{topic}}"},
			line{"min by (topic) (" + own("retention_headroom_seconds") + ")", "retention of {{topic}}"},
			line{"clamp_min(min(" + own("offsets_expiry_timestamp_seconds") + ") - time(), 0)", "offsets"})).
		WithPanel(graph("Time unread through rebalances", "Summed over the partitions that moved, in the five minutes before.", "s",
			line{"max(increase(" + own("rebalance_pause_seconds_total") + "[5m]))", "unread"})).
		WithPanel(graph("Members over time", "An idle member owns no partition. The number needed is known after a backlog.", "none",
			line{highest("members"), "members"}, line{highest("idle_members"), "idle"}, line{highest("members_needed"), "needed"})).
		WithPanel(graph("Open rebalance", "Age of the rebalance in progress.", "s", line{highest("rebalance_in_progress_seconds"), "open for"})).
		WithPanel(graph("Rebalances by cause", "Completed in the five minutes before.", "none", recent("rebalance_causes_total", "cause"))).
		WithPanel(graph("Departures by probable reason", "Members that left in the five minutes before.", "none",
			recent("members_left_total", "probable_reason")))
}
