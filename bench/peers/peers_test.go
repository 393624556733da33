package main

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench"
)

// TestMain lets the test's own binary be the bots, as the command's is.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == botsCommandName {
		main()
		return
	}
	m.Run()
}

func execute(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := command()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func tinyStage(t *testing.T) stage {
	o := bench.Defaults()
	o.Objects, o.Conns, o.World, o.Radius, o.Ticks = new(200), new(8), new(float32(100)), new(float32(20)), new(40)
	s, err := newStage(o)
	require.NoError(t, err)
	return s
}

func TestBadFlagsAreRefusedBeforeAnythingRuns(t *testing.T) {
	for args, want := range map[string]string{
		"--rounds 0":                   "--rounds is 0",
		"--peers iris":                 `--peers has "iris"`,
		"--scenes match,lobby":         `"lobby"`,
		"--scenes match,royale":        "royale has dormancy",
		"--scenes=":                    "--scenes is empty",
		"--scenes match --trace a.csv": "[scenes trace]",
		"--trace missing.csv":          "--trace:",
		"--movement flying":            `--movement is "flying"`,
		"--conns 51":                   "--conns is 51",
		"--chart missing/a.svg":        "--chart:",
	} {
		out, err := execute(t, strings.Fields(args)...)
		assert.ErrorContains(t, err, want, args)
		assert.Empty(t, out, args)
	}
}

func TestTheTreeIsCheckedAgainstEveryObject(t *testing.T) {
	s := tinyStage(t)
	require.NoError(t, checkTree(t.Context(), s, newTree(s)))
	for _, radius := range []float32{s.Radius - 0.1, s.Radius + 0.1} {
		wrong := newTree(s)
		wrong.radius = radius
		assert.ErrorContains(t, checkTree(t.Context(), s, wrong), "is wrong at tick")
	}
}

func TestPeersMustSeeTheSame(t *testing.T) {
	r := round{colyseus: {Visible: 5}, bitECS: {Visible: 5}, rTree: {Visible: 5.001}}
	assert.NoError(t, r.agree([]string{colyseus, bitECS}))
	assert.ErrorContains(t, r.agree(peers), "rtree sees 5.001")
}

// judged is a result in which repnode's median is 10 in every figure.
func judged(name string, rough bool) *result {
	r := &result{Stage: bench.Stage{Scene: name}, rough: rough}
	for _, ours := range []float64{20, 5, 10} {
		r.Rounds = append(r.Rounds, round{
			repnode:  {Replicate: ours, Gather: ours, Bytes: ours},
			colyseus: {Replicate: 100, Bytes: 40},
			bitECS:   {Replicate: 29, Bytes: 35},
			rTree:    {Gather: 39},
			allPairs: {Gather: 9},
		})
	}
	r.judge()
	return r
}

func TestTargetsAreJudgedOnMedians(t *testing.T) {
	verdicts := func(r *result) (all []string) {
		for _, c := range r.Ratios {
			all = append(all, c.Verdict)
		}
		return all
	}
	match := judged("match", false)
	assert.Equal(t, ratio{"replicate_us", colyseus, 10, 5, 20, 10, "met"}, match.Ratios[0])
	assert.Equal(t, []string{"met", "missed", "missed", "", "met", "missed"}, verdicts(match))
	assert.Equal(t, []string{"met", "missed", "missed", "", "met", "met"}, verdicts(judged("trace", true)))
	assert.Equal(t, []string{"", "", "", "missed", "", ""}, verdicts(judged("duel", false)))
}

func TestTheChartsBarsAreToScale(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	require.NoError(t, saveChart(path, []*result{judged("<match>", false)}))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	require.NoError(t, xml.Unmarshal(text, &svg))
	require.Len(t, svg.Bars, 9)
	assert.InDelta(t, 10, svg.Bars[1].Width/svg.Bars[0].Width, 0.1)
	assert.InDelta(t, 2.9, svg.Bars[2].Width/svg.Bars[0].Width, 0.1)
}
