package demo

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/repnode/repnode/node"
)

// ReplayCommands lists what can be typed to a Replay.
const ReplayCommands = "seek 1m30s, speed 2, pause, play"

// Replay is a node that plays a recording to ordinary clients.
type Replay struct {
	Host
	From  time.Duration
	Speed float64
}

// Run serves a recording until ctx ends, and obeys each line of in, which may end before that.
func (r Replay) Run(ctx context.Context, path string, in io.Reader, out io.Writer) (err error) {
	screen := newConsole(out)
	n, err := r.listen(node.Config{}, screen)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, n.Close()) }()
	playback, err := n.Play(path)
	if err != nil {
		return err
	}
	d := deck{Playback: playback, speed: 1}
	if err := d.seek(r.From); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if err := d.setSpeed(r.Speed); err != nil {
		return fmt.Errorf("--speed: %w", err)
	}
	if err := n.announce("the replay is on", "commands", ReplayCommands); err != nil {
		return err
	}
	return d.run(ctx, n.Node, lines(ctx, in), screen)
}

// deck is the controls of a playback.
type deck struct {
	*node.Playback
	speed float64 // that play goes back to
}

// run is Node.Run with room for the controls, which belong to the node's goroutine.
func (d *deck) run(ctx context.Context, n *node.Node, typed <-chan string, screen *console) error {
	rate := n.TickRate()
	ticks, statuses := time.Tick(time.Second/time.Duration(rate)), time.Tick(statusInterval)
	for {
		select {
		case <-ticks:
			if err := n.Step(); err != nil {
				return err
			}
			if n.TickRate() != rate { // as it did in the match
				rate = n.TickRate()
				ticks = time.Tick(time.Second / time.Duration(rate))
			}
		case <-statuses:
			screen.statusAboveInput(d.status(n.Stats().Players))
		case line := <-typed:
			fmt.Fprintln(screen, d.obey(line))
		case <-ctx.Done():
			return nil
		}
	}
}

// lines reads on a goroutine of its own, since a read cannot be interrupted. It never closes the channel.
func lines(ctx context.Context, in io.Reader) <-chan string {
	read := make(chan string)
	go func() {
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			select {
			case read <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return read
}

// obey carries out a typed line, and returns the answer to it.
func (d *deck) obey(line string) string {
	verb, argument, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
	to, notTime := time.ParseDuration(argument)
	speed, notNumber := strconv.ParseFloat(argument, 64)
	switch {
	case verb == "seek" && notTime == nil:
		return answer(d.seek(to), "going to %v", to)
	case verb == "speed" && notNumber == nil:
		return answer(d.setSpeed(speed), "playing at speed %v", speed)
	case verb == "play" && argument == "":
		return answer(d.SetSpeed(d.speed), "playing at speed %v", d.speed)
	case verb == "pause" && argument == "":
		return answer(d.SetSpeed(0), "paused at %v", shortly(d.Position()))
	}
	return "type one of: " + ReplayCommands
}

func answer(err error, format string, value any) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf(format, value)
}

func (d *deck) seek(to time.Duration) error {
	if to < 0 || to > max(d.Length(), shortly(d.Length())) { // the length as it is shown will do
		return fmt.Errorf("%v is outside the recording, which is %v long", to, shortly(d.Length()))
	}
	d.Seek(to)
	return nil
}

func (d *deck) setSpeed(speed float64) error {
	err := d.SetSpeed(speed)
	if err == nil && speed > 0 {
		d.speed = speed
	}
	return err
}

func (d *deck) status(viewers int) string {
	line := fmt.Sprintf("%v of %v | ", shortly(d.Position()), shortly(d.Length()))
	if viewers == 0 {
		return line + "waiting for a viewer"
	}
	return line + fmt.Sprintf("%d watching", viewers)
}

func shortly(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
