package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"os"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// The chart has a row of panels for each scene. These are in pixels.
const (
	panelWidth, panelHeight = 300, 104
	headingHeight           = 48
	barPitch, longestBar    = 21, 104
)

var (
	columns = []struct {
		measure
		Title, Unit string
	}{
		{replicateTime, "Replicate", "µs a tick"},
		{gatherTime, "Gather", "µs a tick"},
		{bytesSent, "Bytes", "a client a tick"},
	}
	displayNames = map[string]string{repnode: "repnode", colyseus: "Colyseus", bitECS: "bitECS", rTree: "rtree", allPairs: "all-pairs"}
)

type label struct {
	X, Y       int
	Text, Note string
}

type bar struct {
	label
	Length float64
	Times  string // repnode's
	Ours   bool
}

// saveChart draws each panel on a linear scale of its own, since the scenes are far apart in size.
func saveChart(path string, results []*result) error {
	chart := struct {
		Width, Height  int
		Titles, Scenes []label
		Bars           []bar
	}{Width: panelWidth * len(columns), Height: headingHeight + panelHeight*len(results)}
	for i, c := range columns {
		chart.Titles = append(chart.Titles, label{X: i * panelWidth, Text: c.Title, Note: c.Unit})
	}
	english := message.NewPrinter(language.English)
	for row, r := range results {
		y := headingHeight + row*panelHeight
		chart.Scenes = append(chart.Scenes, label{Y: y, Text: r.title(), Note: english.Sprintf("%d objects, %d connections", r.Objects, r.Connections)})
		for i, c := range columns {
			chart.Bars = append(chart.Bars, panel(r.Medians, c.measure, i*panelWidth, y)...)
		}
	}
	var svg bytes.Buffer
	if err := chartTemplate.Execute(&svg, chart); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o666)
}

func panel(medians round, m measure, x, y int) (bars []bar) {
	most, ours := 0.0, m.of(medians[repnode])
	for _, f := range medians {
		most = max(most, m.of(f))
	}
	for _, name := range libraries {
		value := m.of(medians[name])
		if value == 0 {
			continue
		}
		b := bar{label: label{x, y + barPitch*(len(bars)+1), displayNames[name], short(value)}, Length: max(1, longestBar*value/most), Ours: name == repnode}
		if !b.Ours && ours > 0 {
			b.Times = fmt.Sprintf("%.1f×", value/ours)
		}
		bars = append(bars, b)
	}
	return bars
}
