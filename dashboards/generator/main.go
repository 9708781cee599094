// Writes the dashboards with Grafana's Foundation SDK: go run . FOLDER
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	all := map[string]*dashboard.DashboardBuilder{"groups": allGroups(), "group": oneGroup(), "lagtail": itself()}
	for name, builder := range all {
		if err := write(filepath.Join(os.Args[1], name+".json"), builder); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func write(path string, builder *dashboard.DashboardBuilder) error {
	built, err := builder.Build()
	if err != nil {
		return err
	}
	for index, entry := range built.Panels {
		id := uint32(index + 1)
		entry.Panel.Id = &id
	}
	// The SDK's default tucks these away in a menu.
	built.Links[0].Placement = nil
	for index := range built.Annotations.List {
		built.Annotations.List[index].Placement = nil
	}
	text, err := json.MarshalIndent(built, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
