//go:build e2e && linux

package nodejs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/schema"
)

type (
	Runner struct {
		Pos   schema.Vec2
		Name  string
		Score uint32
	}
	Coin  struct{ Pos schema.Vec2 }
	Say   struct{ Text string }
	Said  struct{ Who, Text string }
	Steer struct{ Way schema.Vec2 }
)

// playInGo is to the Go client what the programs in testdata are to the others.
func playInGo(ctx context.Context, join string, out io.Writer) error {
	c, err := client.Dial(ctx, join)
	if err != nil {
		return err
	}
	show := func(h schema.Handle, r *Runner) {
		info, _ := c.Info(h)
		centimetres := func(metres float32) int { return int(math.Round(100 * float64(metres))) }
		fmt.Fprintln(out, "object", h.ID(), info.Tick, r.Name, centimetres(r.Pos.X), centimetres(r.Pos.Y), r.Score)
	}
	_, runnersErr := client.Mirror(c, client.Hooks[Runner]{
		Spawn:   show,
		Change:  func(h schema.Handle, r, _ *Runner, _ client.Fields) { show(h, r) },
		Despawn: func(h schema.Handle, _ *Runner, _ client.Departure) { fmt.Fprintln(out, "gone", h.ID()) },
	})
	_, coinsErr := client.Mirror(c, client.Hooks[Coin]{
		Spawn:   func(h schema.Handle, coin *Coin) { show(h, &Runner{Pos: coin.Pos, Name: "coin"}) },
		Despawn: func(h schema.Handle, _ *Coin, _ client.Departure) { fmt.Fprintln(out, "gone", h.ID()) },
	})
	_, inputsErr := client.SendInputs(c, func() Steer { return Steer{schema.Vec2{X: 1}} })
	saidErr := client.Handle(c, func(_ schema.Handle, m Said) { fmt.Fprintln(out, "said", m.Who, m.Text) })
	if err := errors.Join(runnersErr, coinsErr, inputsErr, saidErr, client.Send(c, Say{"hello"})); err != nil {
		return err
	}
	return c.Run(ctx, nil)
}

// knowledge is what a client has printed.
type knowledge struct {
	now   map[string]string    // each object's state, by id
	past  map[[2]string]string // the same by id and tick
	said  []string
	ended string
}

type witness struct {
	mutex sync.Mutex
	knowledge
}

func listenTo(out io.Reader) *witness {
	w := &witness{knowledge: knowledge{now: map[string]string{}, past: map[[2]string]string{}}}
	go func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			w.note(lines.Text())
		}
	}()
	return w
}

func (w *witness) note(line string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch kind, rest, _ := strings.Cut(line, " "); kind {
	case "object":
		words := strings.SplitN(rest, " ", 3)
		w.now[words[0]], w.past[[2]string(words)] = words[2], words[2]
	case "gone":
		delete(w.now, rest)
	case "said":
		w.said = append(w.said, rest)
	default:
		w.ended = line
	}
}

func (w *witness) knows() knowledge {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return knowledge{maps.Clone(w.now), maps.Clone(w.past), slices.Clone(w.said), w.ended}
}

// runner returns where one is, in centimetres.
func (k knowledge) runner(name string) (x, y int) {
	for _, state := range k.now {
		if rest, ok := strings.CutPrefix(state, name+" "); ok {
			_, _ = fmt.Sscan(rest, &x, &y)
		}
	}
	return x, y
}
