package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// Every query takes a maximum over replicas before it sums, so that two of them double nothing.

func series(name string) string {
	return fmt.Sprintf(`kafka_consumergroup_%s{%s}`, name, scope)
}

// everyGroup has a series for each group. One in ZooKeeper may have no coordinator, and a polled one no members.
func everyGroup(more string) string {
	return fmt.Sprintf(`kafka_consumergroup_coordinator{%[1]s} or kafka_consumergroup_members{%[1]s}`, scope+more)
}

// groupLag is "lag" or "lag_seconds" for a whole group. Under --metrics.compat=kafka-lag-exporter it has another name.
func groupLag(name, more string) string {
	return fmt.Sprintf(`kafka_consumergroup_group_%[1]s{member_host="", %[2]s} or kafka_consumergroup_total_%[1]s{%[2]s}`, name, scope+more)
}

// chosen keeps the groups whose label has the chosen value. A group without labels has only the other series.
func chosen(query string) string {
	const hasValue = `, $label=~"$value"`
	return fmt.Sprintf(`(%s) and on (%s) (kafka_consumergroup_labels{%s} or %s)`, query, identity, scope+hasValue, everyGroup(hasValue))
}

func firing(more string) string {
	return fmt.Sprintf(`max by (%s, alert) (kafka_consumergroup_alert{%s}) == 1`, identity, scope+more)
}

func textBox(name, label, initial string) *dashboard.TextBoxVariableBuilder {
	return dashboard.NewTextBoxVariableBuilder(name).Label(label).DefaultValue(dashboard.StringOrMap{String: &initial})
}

// problems has one series for each bad status and each finding. `more` holds further label matchers.
func problems(more string) string {
	return fmt.Sprintf(`max by (`+identity+`, problem) (`+
		`label_replace(kafka_consumergroup_status{%[1]s, status!="ok"} == 1, "problem", "$1", "status", "(.*)") or `+
		`label_replace(kafka_consumergroup_finding{%[1]s}, "problem", "$1", "finding", "(.*)"))`, scope+more)
}

func allGroups() *dashboard.DashboardBuilder {
	perGroup := func(query string) string { return fmt.Sprintf("max by (%s) (%s)", identity, chosen(query)) }
	count := fmt.Sprintf("count(%s)", perGroup(everyGroup("")))
	behind := perGroup(groupLag("lag_seconds", ""))
	commits := perGroup("rate(" + series("commits_total") + "[$__rate_interval])")
	rebalances := func(period string) string {
		return "round(" + perGroup("increase("+series("rebalances_total")+"["+period+"])") + ")"
	}
	worst := func(query string) line {
		return line{"topk(10, " + query + ")", "{{consumergroup}} {{cluster}} {{namespace}}"}
	}
	return board("lagtail-groups", "Kafka consumer groups", "Which groups need attention now.").
		WithVariable(anyOf(clusterVariable()).AllValue(".*")).
		WithVariable(textBox("label", "Policy label", "team")).
		WithVariable(textBox("value", "matches", ".*")).
		WithPanel(groupTable("Firing alerts", "The alerts that lagtail has raised about groups.", "none", "",
			chosen(firing(""))).Span(24).Height(6).NoValue("None")).
		WithPanel(figure("Groups", "Groups that lagtail serves.", "none", 0, count)).
		WithPanel(figure("Groups needing attention", "Groups with a bad status or a finding.", "none", 1,
			fmt.Sprintf("count(%s) or 0 * %s", perGroup(problems("")), count))).
		WithPanel(figure("Longest delay", "Age of the oldest unread record of any group.", "s", 600, "max("+behind+")")).
		WithPanel(figure("Rebalances", "Over all groups, in the chosen time range.", "none", 0, "sum("+rebalances("$__range")+")")).
		WithPanel(groupTable("Needs attention", "Each bad status and finding. lagtail's own page has the evidence.", "none", "",
			chosen(problems(""))).NoValue("Nothing")).
		WithPanel(groupTable("Furthest behind", "The 50 groups with the oldest unread records.", "s", "behind",
			"sort_desc(topk(50, "+behind+"))")).
		WithPanel(graph("Seconds behind", "The ten groups that are furthest behind at each moment.", "s", worst(behind))).
		WithPanel(graph("Offsets behind", "The ten groups with the most lag at each moment.", "short",
			worst(perGroup(groupLag("lag", ""))))).
		WithPanel(graph("Rebalances in five minutes", "The ten groups that rebalance most.", "none", worst(rebalances("5m"))).Span(24)).
		WithPanel(graph("Commits by offsets partition", "A partition far above the rest overloads the broker that leads it.", "ops",
			line{fmt.Sprintf("sum by (namespace, cluster, offsets_partition) (%[1]s * on (%[2]s) group_right "+
				"max by (%[2]s, offsets_partition) (%[3]s))",
				commits, identity, series("info")), "{{offsets_partition}} {{cluster}} {{namespace}}"})).
		WithPanel(graph("Commits by group", "The ten groups that commit most.", "ops", worst(commits))).
		WithPanel(groupTable("Labels", "What the policies say of each group.", "none", "",
			"max without (instance, pod) ("+chosen(series("labels"))+")").Span(24).NoValue("None"))
}
