package admin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"

	"github.com/repnode/repnode/perf"
)

// These stand in for net/http/pprof. Importing that would add the profiles to http.DefaultServeMux, which the game
// may serve to anyone.

const longestProfile = 5 * time.Minute

func serveCPUProfile(w http.ResponseWriter, r *http.Request) {
	record(w, r, "30", pprof.StartCPUProfile, pprof.StopCPUProfile)
}

func serveTrace(w http.ResponseWriter, r *http.Request) { record(w, r, "1", trace.Start, trace.Stop) }

// record runs a profiler for as many seconds as the request asks, with the node's goroutines labelled.
func record(w http.ResponseWriter, r *http.Request, otherwise string, start func(io.Writer) error, stop func()) {
	seconds, err := strconv.ParseFloat(cmp.Or(r.FormValue("seconds"), otherwise), 64)
	if err != nil || !(seconds > 0 && seconds <= longestProfile.Seconds()) {
		http.Error(w, fmt.Sprintf("seconds must be above 0, and at most %v", longestProfile.Seconds()), http.StatusBadRequest)
		return
	}
	length := time.Duration(seconds * float64(time.Second))
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + patience)) // else the writes fail too
	w.Header().Set("Content-Type", "application/octet-stream")
	defer perf.Mark()()
	if err := start(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer stop()
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	}
}

func serveProfile(w http.ResponseWriter, r *http.Request) {
	profile := pprof.Lookup(r.PathValue("name"))
	if profile == nil {
		http.Error(w, "there is no such profile: /debug/pprof/ lists them", http.StatusNotFound)
		return
	}
	debug, _ := strconv.Atoi(r.FormValue("debug"))
	if w.Header().Set("Content-Type", "application/octet-stream"); debug != 0 {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	_ = profile.WriteTo(w, debug) // it fails only if the client has gone
}

func listProfiles(w http.ResponseWriter, _ *http.Request) {
	list := "profile?seconds=30\ntrace?seconds=1\n"
	for _, profile := range pprof.Profiles() {
		list += profile.Name() + "\n"
	}
	_, _ = io.WriteString(w, list)
}
