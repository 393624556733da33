// Package bridge lets a game in another process, and any language, drive a node. bridgepb/bridge.proto
// is the link between the two, and docs/serve.md its manual.
//
// It is a thin layer: the game's classes become Go structs at run time, its columns are written to
// those, and the node polls them as it would an embedded game's. Every rule is the core's own. A commit
// is first played on a [core.Rehearsal], and reaches the world only if all of it passed there.
//
// A [Bridge] serves one game on one node, and belongs to the goroutine that owns that node. It takes
// nothing from the node until the game asks, and reads nothing more from a game that leaves its answers
// unread, so neither a stalled game nor a deaf one costs memory.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// Config is a bridge's settings.
type Config struct {
	// Node is the node's settings. Its Admit, if set, is asked before the game is.
	Node node.Config
	// MaxBytes limits one message from the game; by default DefaultMaxBytes.
	MaxBytes int
	// Timeout is how long a game that has begun to tick may neither write nor read before it is taken for
	// dead. Zero is for ever.
	Timeout time.Duration
	// Recordings is the directory that the game may record to. Without one it cannot.
	Recordings string
}

// DefaultMaxBytes is the default of Config.MaxBytes, and MostBytes the most that it can be.
const (
	DefaultMaxBytes = 16 << 20
	MostBytes       = 1 << 30
)

// Bridge is the node's end of the link.
type Bridge struct {
	config Config
	node   *node.Node
	conn   *Conn
	door   door

	browserQuery func() string

	classes  map[string]*class
	messages map[string]*message // that the game sends
	fields   int                 // of them all
	objects  objects
	players  players

	decoder   decoder
	rehearsal *core.Rehearsal // nil once it is spent
	tx        transaction
	news      news
	begun     uint64 // the last tick that was
	recording *node.Recording
	parting   string // the game's last words to its players
}

// New returns a bridge with no node and no game. Its node must be made with NodeConfig.
func New(config Config) *Bridge {
	config.MaxBytes = cmp.Or(config.MaxBytes, DefaultMaxBytes)
	b := &Bridge{config: config, classes: map[string]*class{}, messages: map[string]*message{}}
	b.browserQuery = func() string { return "" }
	b.objects.init()
	b.objects.mostBytes = cmp.Or(config.Node.MaxObjectBytes, node.DefaultObjectBytes)
	b.tx.Bridge, b.players.present = b, map[uint32]*node.Player{}
	return b
}

// NodeConfig returns Config.Node with admissions and faults passed on to the game.
func (b *Bridge) NodeConfig() node.Config {
	config, first := b.config.Node, b.config.Node.Admit
	config.Admit = func(claims node.Claims) error {
		if first != nil {
			if err := first(claims); err != nil {
				return err
			}
		}
		return b.door.ask(claims)
	}
	config.OnFault = b.noteFault
	return config
}

// SetBrowserQuery sets what returns the query that a browser's join string needs, for the game to be told.
func (b *Bridge) SetBrowserQuery(query func() string) { b.browserQuery = query }

// Serve is Attach, Next until the game or ctx ends, and Close. It returns why the game was lost, or nil
// if that said goodbye or ctx ended.
func (b *Bridge) Serve(ctx context.Context, n *node.Node, game *Conn) error {
	defer context.AfterFunc(ctx, game.interrupt)()
	var err error
	node.Guard(func() {
		for err = b.Attach(n, game); err == nil; {
			err = b.Next()
		}
	})
	if ctx.Err() != nil || errors.Is(err, ErrGoodbye) {
		err = nil
	}
	return errors.Join(err, b.Close(err))
}

// ErrGoodbye is what Next returns once the game has ended the match.
var ErrGoodbye = errors.New("the game said goodbye")

// Attach declares what a game's Hello has on a node that has not ticked, and welcomes the game. After an
// error the node serves no other.
func (b *Bridge) Attach(n *node.Node, game *Conn) error {
	b.node, b.conn = n, game
	hello := game.hello.GetHello()
	if err := b.declare(hello); err != nil {
		game.hangUp(b.refusal(game.hello.Id, err))
		return fmt.Errorf("the game's Hello was refused: %w", refuse(err))
	}
	b.listen()
	defer b.door.open(game, hello.Admits) // no Admission may come before the Welcome
	return game.send(&pb.FromNode{Id: game.hello.Id, Body: &pb.FromNode_Welcome{Welcome: &pb.Welcome{
		Tick: n.World().Tick(), TickRate: uint32(n.TickRate()), Addr: n.Addr(), Match: text(b.config.Node.Match),
		MaxBytes: uint32(b.config.MaxBytes), BrowserQuery: b.browserQuery(),
	}}})
}

// Next waits for one message from the game, and does what it says or refuses it. An error ends the link.
func (b *Bridge) Next() error {
	data, err := b.conn.read(b.config.MaxBytes)
	if tooLarge, ok := errors.AsType[*refusal](err); ok {
		return b.answer(b.refusal(0, refusef("%v, which is bridge.max_bytes", tooLarge)))
	} else if err != nil {
		return b.lost(err)
	}
	m, err := b.decoder.decode(data)
	id := m.GetId()
	if err == nil {
		err = b.obey(m)
	}
	if _, refused := errors.AsType[*refusal](err); refused {
		return b.answer(b.refusal(id, err))
	}
	return err
}

func (b *Bridge) obey(m *pb.FromGame) (err error) {
	switch body := m.Body.(type) {
	case *pb.FromGame_Begin:
		return b.begin(m.Id)
	case *pb.FromGame_Rewind:
		return b.rewind(m.Id, body.Rewind)
	case *pb.FromGame_Invite:
		return b.invite(m.Id, body.Invite)
	case *pb.FromGame_Commit:
		err = b.commit(body.Commit)
	case *pb.FromGame_SendNow:
		err = b.sendNow(body.SendNow)
	case *pb.FromGame_Verdict:
		err = b.door.answer(body.Verdict)
	case *pb.FromGame_Record:
		err = b.record(body.Record.File)
	case *pb.FromGame_Goodbye:
		b.parting = body.Goodbye.Reason
		return ErrGoodbye
	case *pb.FromGame_Hello:
		return refusef("out of order: the game has said Hello already")
	default:
		return refusef("the message has no body")
	}
	if err != nil || m.Id == 0 {
		return err
	}
	return b.answer(&pb.FromNode{Id: m.Id, Body: &pb.FromNode_Done{}})
}

func (b *Bridge) answer(m *pb.FromNode) error { return b.lost(b.conn.send(m)) }

// loss is the end of the link at the game's side. Its text is fit for players; its cause may hold addresses.
type loss struct {
	text  string
	cause error
}

func (l *loss) Error() string {
	if l.cause == nil {
		return l.text
	}
	return l.text + ": " + l.cause.Error()
}

func (l *loss) Unwrap() error { return l.cause }

func (b *Bridge) lost(err error) error {
	const stopped = "the game server stopped unexpectedly"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &loss{text: fmt.Sprintf("the game server did not respond for %v", b.config.Timeout)}
	case errors.Is(err, io.EOF):
		return &loss{text: stopped}
	default:
		return &loss{stopped, err}
	}
}

// Close ends the link and closes the node. Why is the error that ended it, if one did; players are told.
func (b *Bridge) Close(why error) error {
	forPlayers, forGame := b.parting, "the node is shutting down"
	if why != nil {
		forPlayers, forGame = "the link to the game server failed", why.Error()
	}
	if l, ok := errors.AsType[*loss](why); ok {
		forPlayers = l.text
	}
	b.door.shut()
	b.news.muted = true
	b.conn.hangUp(&pb.FromNode{Body: &pb.FromNode_Goodbye{Goodbye: &pb.Goodbye{Reason: text(forGame)}}})
	defer b.conn.wait()
	return b.node.CloseWith(forPlayers)
}
