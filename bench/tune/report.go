package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// Report is what a run found. Scripts read its JSON keys.
type Report struct {
	Scene   string  `json:"scene"`
	Objects int     `json:"objects"`
	Ticks   int     `json:"ticks"` // of each trial, with the warm-up
	Cores   int     `json:"cores"`
	Phase   string  `json:"phase"`
	Budget  float64 `json:"budget_us"`

	Sweep   []Trial   `json:"sweep"`
	Chosen  *Trial    `json:"chosen,omitzero"` // nil if the sweep was cut short
	Players *Capacity `json:"players,omitzero"`
	Matches *Capacity `json:"matches,omitzero"`
	Host    Host      `json:"host"`

	budget time.Duration
}

func newReport(spec scene.Spec, o Options) *Report {
	return &Report{
		Scene: spec.Name, Objects: spec.Objects, Ticks: spec.Ticks, Cores: o.Cores,
		Phase: o.Phase, Budget: perf.Micros(o.Budget), budget: o.Budget,
	}
}

// Err returns an error if no setting holds the scene to its budget.
func (r *Report) Err() error {
	if r.Chosen == nil || r.Chosen.Fits {
		return nil
	}
	return fmt.Errorf("no setting holds %s to a %s p99 of %v on this machine; the fastest: %s", r.Scene, r.Phase, r.budget, r.Chosen.Why)
}

// Config returns the chosen settings as a file for repnode serve, or "" if none fits.
func (r *Report) Config() string {
	c := r.Chosen
	if c == nil || !c.Fits {
		return ""
	}
	text := fmt.Sprintf("# From repnode tune: %s with %d players had a %s p99 of %.0f µs.\ngomaxprocs = %d\nshards = %d\n",
		r.Scene, c.Players, r.Phase, c.P99, c.GOMAXPROCS, c.Shards)
	if r.Objects > node.DefaultObjects/2 { // a scene counts only roots
		text += fmt.Sprintf("limits.objects = %d\n", min(2*r.Objects, node.MostObjects))
	}
	if c.Players > node.DefaultConnections {
		text += fmt.Sprintf("limits.connections = %d\n", c.Players)
	}
	return text
}

// WriteJSON writes the report as one object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*Report
		Config string `json:"config,omitzero"`
	}{r, r.Config()})
}

// WriteText writes the report for a person to read.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %d objects, on %d cores; %d ticks a trial. The budget is a %s p99 of %.0f µs.\n", r.Scene, r.Objects, r.Cores, r.Ticks, r.Phase, r.Budget)
	r.table(&text, "Settings", r.Sweep)
	r.capacity(&text, "Players in one match", r.Players)
	r.capacity(&text, "Matches at once", r.Matches)
	if r.Players != nil || r.Matches != nil {
		text.WriteString("\nThe bots ran on these cores too, and no game did: real players take less, and your game takes more.\n")
	}
	text.WriteString("\n" + r.Host.String())
	if config := r.Config(); config != "" {
		text.WriteString("\nThe config, for repnode serve --config:\n\n" + config)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Report) table(text *strings.Builder, title string, trials []Trial) {
	fmt.Fprintf(text, "\n%s\n  GOMAXPROCS  shards  matches  players   p50 µs   p99 µs  of budget  late p99   MiB\n", title)
	for _, t := range trials {
		verdict := "fits"
		if !t.Fits {
			verdict = t.Why
		}
		fmt.Fprintf(text, "%12d%8d%9d%9d%9.0f%9.0f%10.0f%%%10.0f%6.0f  %s\n",
			t.GOMAXPROCS, t.Shards, t.Matches, t.Players, t.P50, t.P99, 100*t.P99/r.Budget, t.LateP99, t.MemoryMB, verdict)
	}
}

func (r *Report) capacity(text *strings.Builder, title string, c *Capacity) {
	switch {
	case c == nil:
	case c.Fits == 0:
		r.table(text, fmt.Sprintf("%s: none that was tried fits, down to %d", title, c.Fails), c.Trials)
	case c.Fails == 0:
		r.table(text, fmt.Sprintf("%s: at least %d, which is as far as the search went", title, c.Fits), c.Trials)
	default:
		r.table(text, fmt.Sprintf("%s: %d fit, and %d did not", title, c.Fits, c.Fails), c.Trials)
	}
}

// Reserve creates a new file for a config, so that a bad path is refused before the trials and not after.
// Saving "" removes it again. An empty path is no file.
func Reserve(path string) (save func(config string) error, err error) {
	if path == "" {
		return func(string) error { return nil }, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	return func(config string) error {
		_, err := file.WriteString(config)
		if err = errors.Join(err, file.Close()); config == "" {
			return os.Remove(path)
		}
		return err
	}, err
}
