package admin

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// The inspector's page is the TypeScript in page/src. Its bundle is committed, so that Go alone can serve it.
//
//go:generate npm --prefix page ci --silent
//go:generate npm --prefix page run --silent build

//go:embed page/static
var embedded embed.FS

// addInspector routes the page, which holds no secret and asks for the token itself, and what it calls.
func (s *Server) addInspector(mux *http.ServeMux) {
	static, _ := fs.Sub(embedded, "page/static") // it fails only for a malformed name
	mux.Handle("GET /", http.FileServerFS(static))
	for pattern, q := range map[string]query{
		"GET /api/map":          askMap,
		"GET /api/scope":        askScope,
		"GET /api/explain":      askExplain,
		"GET /api/spending":     askSpending,
		"PUT /api/checksums":    setChecksums(true),
		"DELETE /api/checksums": setChecksums(false),
	} {
		mux.Handle(pattern, s.authorised(s.inspecting(q)))
	}
	mux.Handle("GET /api/overview", s.authorised(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, s.watched.Load().overview())
	})))
}

// query is a question that needs the node to tick.
type query func(context.Context, node.Inspector, url.Values) (any, error)

var errBadQuery = errors.New("bad query")

func (s *Server) inspecting(ask query) http.Handler {
	const longestAnswer = 80 // ticks: a map of the largest world takes 64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := s.watched.Load().node
		status := n.Status()
		if status.State == node.Starting || status.Stalled() {
			http.Error(w, "this is answered between ticks, and "+status.Ready().Error(), http.StatusServiceUnavailable)
			return
		}
		limit := patience/2 + longestAnswer*time.Second/time.Duration(status.TickRate)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(limit + patience)) // else the write fails too
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		switch answer, err := ask(ctx, n.Inspector(), r.URL.Query()); {
		case errors.Is(err, errBadQuery):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, node.ErrNotConnected):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			writeJSON(w, answer)
		}
	})
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(answer); err != nil { // it has written nothing, or nobody is reading
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func askMap(ctx context.Context, i node.Inspector, query url.Values) (any, error) {
	var area node.Area
	if len(query) > 0 {
		for name, edge := range map[string]*float32{"minX": &area.MinX, "minY": &area.MinY, "maxX": &area.MaxX, "maxY": &area.MaxY} {
			value, err := strconv.ParseFloat(query.Get(name), 32)
			if err != nil || math.IsNaN(value) {
				return nil, fmt.Errorf("%w: an area is the numbers minX, minY, maxX and maxY", errBadQuery)
			}
			*edge = float32(value)
		}
	}
	return i.Map(ctx, area)
}

func askScope(ctx context.Context, i node.Inspector, query url.Values) (any, error) {
	return i.Scope(ctx, query.Get("player"))
}

func askExplain(ctx context.Context, i node.Inspector, query url.Values) (any, error) {
	id, err := strconv.ParseUint(query.Get("object"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%w: object must be an id", errBadQuery)
	}
	e, err := i.Explain(ctx, query.Get("player"), id)
	return struct {
		node.Explanation
		Verdict string   `json:"verdict"`
		Details []string `json:"details"`
	}{e, e.Verdict(), e.Details()}, err
}

func askSpending(ctx context.Context, i node.Inspector, query url.Values) (any, error) {
	expenses, err := i.Spending(ctx, query.Get("player"))
	return map[string]any{"expenses": expenses}, err
}

func setChecksums(on bool) query {
	return func(ctx context.Context, i node.Inspector, query url.Values) (any, error) {
		return map[string]bool{"checksums": on}, i.SetChecksums(ctx, query.Get("player"), on)
	}
}

// overview is what the page shows without any help from the game's goroutine.
type overview struct {
	State    string            `json:"state"`
	Unready  string            `json:"unready,omitzero"`
	Tick     uint64            `json:"tick"`
	TickRate int               `json:"tickRate"`
	Players  int               `json:"players"`
	Objects  int               `json:"objects"`
	Counters map[string]uint64 `json:"counters"`
	Phases   []phase           `json:"phases"`
	Desyncs  []node.Desync     `json:"desyncs"`
}

// phase is the times of the last ticks, in microseconds.
type phase struct {
	Name   string  `json:"name"`
	Budget float64 `json:"budget,omitzero"`
	P50    float64 `json:"p50"`
	P99    float64 `json:"p99"`
	Recent []int64 `json:"recent"` // the newest of them, oldest first
}

func (w *watched) overview() overview {
	const timedTicks, recentTicks = 300, 120
	status, stats := w.node.Status(), w.node.Stats()
	o := overview{
		State: status.State.String(), Tick: status.Tick, TickRate: status.TickRate, Players: stats.Players, Objects: stats.Objects,
		Counters: map[string]uint64{}, Desyncs: w.node.Desyncs(),
	}
	if err := status.Ready(); err != nil {
		o.Unready = err.Error()
	}
	for c, count := range stats.Counters {
		o.Counters[perf.Counter(c).String()] = count
	}
	samples, times := make([]perf.Sample, 0, timedTicks), make([]time.Duration, 0, timedTicks)
	end := w.node.Samples(math.MaxUint64, nil)
	w.node.Samples(end-min(end, timedTicks), func(s perf.Sample) { samples = append(samples, s) })
	for p, limit := range w.limits() {
		line := phase{Name: perf.Phase(p).String(), Budget: perf.Micros(limit), Recent: make([]int64, 0, recentTicks)}
		times = times[:0]
		for i := range samples {
			if times = append(times, samples[i][p]); len(samples)-i <= recentTicks {
				line.Recent = append(line.Recent, samples[i][p].Microseconds())
			}
		}
		if slices.Sort(times); len(times) > 0 {
			line.P50, line.P99 = perf.Micros(times[len(times)/2]), perf.Micros(times[len(times)*99/100])
		}
		o.Phases = append(o.Phases, line)
	}
	return o
}
