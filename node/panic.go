package node

import (
	"time"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/shard"
)

// Guard runs code of the game's own, such as its loop or a goroutine, so that a panic or runtime.Goexit in it has the
// same end as one in a callback: the stack is printed, the players of every node are told, recordings are finished,
// and the process exits with status 2. Any goroutine may call it, outside a callback.
func Guard(run func()) { crash.Guard(run) }

// crashed says nothing of the panic, whose text may hold what players are not to know.
var crashed = &Reason{Cause: Shutdown, Text: "the server crashed"}

// own runs the owner's work under guard. A Manual node has none, and leaves a panic to its driver.
func (n *Node) own(work func()) {
	if !n.live || n.guarded {
		work()
		return
	}
	n.guarded = true
	crash.Attend(work, n.abandon)
	n.guarded = false
}

// abandon is the owner's part in a crash. The world may be half changed, so nothing more is published.
func (n *Node) abandon() {
	for a := n.router.admissions.Receive(); a != nil; a = n.router.admissions.Receive() {
		n.refuse(a.Session, crashed)
	}
	for _, r := range n.recordings {
		if r.wake == nil {
			r.start()
		}
		<-r.done
	}
}

// abandon is a shard's part in a crash. Nothing reads acks any more, so it repeats itself against loss.
func (w *worker) abandon() {
	const times = 10
	for range times {
		w.Abandon(crashed)
		time.Sleep(shard.IdleInterval)
	}
}
