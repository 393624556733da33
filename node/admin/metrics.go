package admin

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// phaseBuckets are in seconds. They have the budget of a match's gather, and the ticks of the usual rates.
var phaseBuckets = []float64{
	10e-6, 25e-6, 50e-6, 100e-6, 200e-6, 300e-6, 500e-6, 1e-3, 2e-3, 1.0 / 240, 1.0 / 120, 1.0 / 60, 1.0 / 30, 0.1, 1,
}

// watched is a node and its metrics. Ticks know nothing of Prometheus: they leave their times in the node's log,
// and all else is read at the scrape.
type watched struct {
	node    *node.Node
	budgets []perf.Budget
	metrics http.Handler

	mu     sync.Mutex
	next   uint64 // in the node's log
	phases *prometheus.HistogramVec
	misses *prometheus.CounterVec
}

func watch(n *node.Node, budgets []perf.Budget) *watched {
	w := &watched{
		node: n, budgets: budgets,
		phases: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "repnode_phase_duration_seconds", Help: "Time that a tick spent in a phase, or (tick_late) that it began late.", Buckets: phaseBuckets,
		}, []string{"phase"}),
		misses: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "repnode_budget_misses_total", Help: "Ticks in which a phase took longer than its budget.",
		}, []string{"phase"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(w, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	w.metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, DisableCompression: true})
	return w
}

// limits returns the budget of each phase, or zero.
func (w *watched) limits() (limits perf.Sample) {
	limits[perf.Wall] = time.Second / time.Duration(w.node.Status().TickRate)
	for _, b := range w.budgets {
		limits[b.Phase] = b.Limit
	}
	return limits
}

// follow reads the node's log before it wraps, however seldom it is scraped.
func (s *Server) follow(ctx context.Context) {
	for every := time.Tick(time.Second * perf.LogTicks / node.MostTickRate / 2); ; {
		select {
		case <-ctx.Done():
			return
		case <-every:
			s.watched.Load().observe()
		}
	}
}

func (w *watched) observe() {
	w.mu.Lock()
	defer w.mu.Unlock()
	var phases [perf.Phases]prometheus.Observer
	var misses [perf.Phases]prometheus.Counter
	limits := w.limits()
	for p := range perf.Phase(perf.Phases) {
		if phases[p] = w.phases.WithLabelValues(p.String()); limits[p] > 0 {
			misses[p] = w.misses.WithLabelValues(p.String())
		}
	}
	w.next = w.node.Samples(w.next, func(s perf.Sample) {
		for p, took := range s {
			if phases[p].Observe(took.Seconds()); limits[p] > 0 && took > limits[p] {
				misses[p].Inc()
			}
		}
	})
}

// Describe describes nothing, since which series there are depends on the game's classes.
func (*watched) Describe(chan<- *prometheus.Desc) {}

// Collect is one scrape.
func (w *watched) Collect(to chan<- prometheus.Metric) {
	w.observe()
	w.phases.Collect(to)
	w.misses.Collect(to)
	s := scrape(to)
	for p, limit := range w.limits() {
		if limit > 0 {
			s.labelled("budget_seconds", "The budget of a phase.", "phase", perf.Phase(p).String(), limit.Seconds())
		}
	}
	s.status(w.node.Status())
	s.stats(w.node.Stats())
	s.traffic(w.node.Traffic())
}

// scrape takes metrics. One whose name ends in _total is a counter, and any other a gauge.
type scrape chan<- prometheus.Metric

func (s scrape) value(name, help string, value float64) { s.add(name, help, nil, value) }

func (s scrape) labelled(name, help, label, text string, value float64) {
	s.add(name, help, prometheus.Labels{label: strings.ToValidUTF8(text, "\uFFFD")}, value)
}

func (s scrape) add(name, help string, labels prometheus.Labels, value float64) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("repnode_"+name, help, nil, labels), kind, value)
}

func oneIf(so bool) float64 {
	if so {
		return 1
	}
	return 0
}

func (s scrape) status(status node.Status) {
	s.value("ready", "1 while the node is ticking and admitting players.", oneIf(status.Ready() == nil))
	for state := range node.Closing + 1 {
		s.labelled("state", "1 for the state that the node is in.", "state", state.String(), oneIf(state == status.State))
	}
	s.value("tick", "The last tick that was published.", float64(status.Tick))
	s.value("tick_rate_hertz", "Ticks a second that the node is set to.", float64(status.TickRate))
	s.value("tick_age_seconds", "Time since the last tick.", status.SinceTick.Seconds())
	s.value("max_connections", "The most players that the node takes.", float64(status.Seats))
}

// counters has the name and help of each counter that is not a reason for a drop.
var counters = [perf.Malformed][2]string{
	perf.PacketsIn:     {"received_packets_total", "Packets from clients that passed authentication."},
	perf.PacketsOut:    {"sent_packets_total", "Packets to clients."},
	perf.PacketsLost:   {"lost_packets_total", "Packets to clients that their acks show to be lost or too late."},
	perf.BytesOut:      {"sent_bytes_total", "Bytes to clients, before encryption and headers."},
	perf.MissedTicks:   {"missed_ticks_total", "Ticks that the owner left out, or that a shard never ran."},
	perf.ShedTicks:     {"shed_ticks_total", "Ticks that shards were told to leave out, in overload."},
	perf.Checksums:     {"checksums_total", "Checksums from clients that were compared."},
	perf.Desyncs:       {"desyncs_total", "Times that an object in a client's mirror began to differ from what it was sent."},
	perf.MissingInputs: {"missing_inputs_total", "Ticks of a player that had no input in time."},
}

func (s scrape) stats(stats node.Stats) {
	s.value("connections", "Players in the match.", float64(stats.Players))
	s.value("objects", "Objects in the world.", float64(stats.Objects))
	s.value("shards", "Shards that have had a connection.", float64(stats.Shards))
	s.value("faults_total", "Values that could not be replicated as they were.", float64(stats.Faults))
	for c, count := range stats.Counters {
		if c < len(counters) {
			s.value(counters[c][0], counters[c][1], float64(count))
		} else {
			s.labelled("drops_total", "Datagrams, handshakes and messages that were dropped.", "reason", perf.Counter(c).String(), float64(count))
		}
	}
}

func (s scrape) traffic(traffic node.Traffic) {
	for class, bytes := range traffic.ClassBytes {
		s.labelled("class_sent_bytes_total", "Bytes of state to clients, by the class of its root.", "class", class, float64(bytes))
	}
	buckets := map[float64]uint64{}
	for bound, count := range traffic.RoundTrips {
		buckets[bound.Seconds()] = count
	}
	s <- prometheus.MustNewConstHistogram(
		prometheus.NewDesc("repnode_round_trip_seconds", "Each connection's smoothed round trip, once in 32 ticks.", nil, nil),
		traffic.RoundTripSamples, traffic.RoundTripSum.Seconds(), buckets)
}
