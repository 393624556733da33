package features

import (
	"reflect"
	"testing"

	"github.com/repnode/repnode/core"
)

type (
	item struct {
		Kind  uint16
		Count uint32
	}
	ledger    struct{ Items map[uint32]item }
	inventory struct{ Items []item }

	narrow struct{ Stats [10]uint32 }
	wide   struct{ Stats [200]uint32 }
)

// oneChange times a tick in which each of some objects that a lobby sees has one small change.
func oneChange[T any](r *rig, whose side, values []T, unit string, unitsEach int, change func(value *T, turn int)) {
	class := must(core.Register[T](r.world, core.Settings{}))
	r.start(lobby, core.Settings{})
	mirrors, turn := mirror[T](r), 0
	for i := range values {
		must(class.Spawn(&values[i]))
	}
	arrived := func(p *peer) bool {
		for h, value := range class.All() {
			if !reflect.DeepEqual(value, mirrors[p].Get(p.Resolve(h.ID()))) {
				return false
			}
		}
		return true
	}
	r.until(arrived)
	r.measure(whose, unit, func() int {
		turn++
		for i := range values {
			change(&values[i], turn+i)
		}
		r.tick(nil)
		if whose == theClients {
			return len(values) * unitsEach * len(r.peers)
		}
		return len(values) * unitsEach
	})
	r.until(arrived)
}

// bothSides runs a benchmark for the node, and again for the clients.
func bothSides(b *testing.B, run func(*testing.B, side)) {
	b.Run("node", func(b *testing.B) { run(b, theNode) })
	b.Run("client", func(b *testing.B) { run(b, theClients) })
}

func BenchmarkMap(b *testing.B) {
	bothSides(b, func(b *testing.B, whose side) {
		sizes(b, "elements", []int{10, 1000}, func(r *rig, n int) {
			items := map[uint32]item{}
			for i := range n {
				items[uint32(i)] = item{uint16(i), 1}
			}
			oneChange(r, whose, []ledger{{items}}, "element", n, func(l *ledger, turn int) { l.Items[uint32(turn%n)] = item{1, uint32(turn)} })
		})
	})
}

func BenchmarkSlice(b *testing.B) {
	bothSides(b, func(b *testing.B, whose side) {
		sizes(b, "elements", []int{10, 1000}, func(r *rig, n int) {
			oneChange(r, whose, []inventory{{make([]item, n)}}, "element", n, func(l *inventory, turn int) { l.Items[turn%n].Count++ })
		})
	})
}

func BenchmarkWideClass(b *testing.B) {
	bothSides(b, func(b *testing.B, whose side) {
		sizes(b, "fields", []int{10}, func(r *rig, n int) {
			oneChange(r, whose, make([]narrow, 100), "object", 1, func(v *narrow, turn int) { v.Stats[turn%n]++ })
		})
		sizes(b, "fields", []int{200}, func(r *rig, n int) {
			oneChange(r, whose, make([]wide, 100), "object", 1, func(v *wide, turn int) { v.Stats[turn%n]++ })
		})
	})
}
