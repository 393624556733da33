package agones

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// GameServer is what Agones knows of this process, as the sidecar spells it.
type GameServer struct {
	Meta struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`      // an allocation can add to these
		Annotations map[string]string `json:"annotations"` // and to these
		// DeletedAt is in seconds since 1970, or zero. Like every int64 it comes as a string.
		DeletedAt int64 `json:"deletion_timestamp,string"`
	} `json:"object_meta"`
	Status struct {
		State   string `json:"state"`
		Address string `json:"address"`
		Ports   []Port `json:"ports"`
	} `json:"status"`
}

// Port is one of the Fleet's ports, as players reach it.
type Port struct {
	Name string `json:"name"`
	Port int    `json:"port"`
}

// Allocated reports whether a matchmaker has taken the game server.
func (g GameServer) Allocated() bool { return g.Status.State == "Allocated" }

// Ending reports whether Agones is taking the game server away.
func (g GameServer) Ending() bool { return g.Meta.DeletedAt > 0 || g.Status.State == "Shutdown" }

// Addr returns the public host:port of the Fleet's port of this name, or "" while it has none.
func (g GameServer) Addr(port string) string {
	for _, p := range g.Status.Ports {
		if p.Name == port && g.Status.Address != "" {
			return net.JoinHostPort(g.Status.Address, strconv.Itoa(p.Port))
		}
	}
	return ""
}

// watch misses nothing when the stream breaks, since a new one starts with the present state.
func (s *Sidecar) watch(ctx context.Context) {
	for ctx.Err() == nil {
		if err := s.call(ctx, http.MethodGet, "/watch/gameserver", s.readChanges); ctx.Err() == nil {
			s.config.Logger.Warn("the watch on the GameServer broke, and is being renewed", "error", err)
		}
		wait(ctx, time.After(retryInterval))
	}
}

func (s *Sidecar) readChanges(stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	for lines.Buffer(nil, maxBytes); lines.Scan(); {
		var line struct{ Result *GameServer }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil || line.Result == nil {
			return cmp.Or(err, fmt.Errorf("the sidecar sent %.200q", lines.Bytes()))
		}
		s.config.OnChange(*line.Result)
	}
	return cmp.Or(lines.Err(), io.EOF)
}
