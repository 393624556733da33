package sim

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/repnode/repnode/schema"
)

// state has a field of each kind and condition. Its steps are exact in binary, so the model can
// hold quantised values and compare them for equality. Slices and maps are replaced, never changed.
type state struct {
	Pos    schema.Vec3 `rep:"position,step=0.25"`
	Yaw    float32     `rep:"angle,degrees,bits=8"`
	Health uint8

	Speed schema.Vec3 `rep:"step=0.5"`
	Turn  schema.Quat
	Exact float64
	Wide  int64
	Rank  int16 `rep:"min=-3,max=40"`
	Flags [2]bool
	Tint  tint   `rep:"bits=9"`
	Name  string `rep:"token"`
	Blob  []byte
	Items []item
	Tags  map[string]int16
	Ref   schema.Handle

	Ammo   uint16 `rep:"owner"`
	Secret []byte `rep:"owner"`
	Hint   int32  `rep:"others"`
	Skin   uint8  `rep:"initial"`
	Debug  uint8  `rep:"replay"`
	Chat   string `rep:"live"`
	Mood   uint8  `rep:"switch"`
}

// equal is reflect.DeepEqual, which would take a sixth of a run.
func (a *state) equal(b *state) bool {
	return a.Pos == b.Pos && a.Yaw == b.Yaw && a.Health == b.Health && a.Speed == b.Speed && a.Turn == b.Turn &&
		a.Exact == b.Exact && a.Wide == b.Wide && a.Rank == b.Rank && a.Flags == b.Flags && a.Tint == b.Tint &&
		a.Name == b.Name && sameBytes(a.Blob, b.Blob) && a.Ref == b.Ref && a.Ammo == b.Ammo && sameBytes(a.Secret, b.Secret) &&
		a.Hint == b.Hint && a.Skin == b.Skin && a.Debug == b.Debug && a.Chat == b.Chat && a.Mood == b.Mood &&
		(a.Items == nil && b.Items == nil || reflect.DeepEqual(a.Items, b.Items)) &&
		(a.Tags == nil) == (b.Tags == nil) && maps.Equal(a.Tags, b.Tags)
}

// size is more than the bytes of a record of the state.
func (a *state) size() int {
	return 120 + len(a.Blob) + len(a.Secret) + 30*len(a.Items) + 8*len(a.Tags)
}

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

type item struct {
	Kind   string `rep:"token"`
	Count  uint8
	Charms []uint16
}

// lean is the first fields of state, whose codes take the shortest path.
type lean struct {
	Pos    schema.Vec3 `rep:"position,step=0.25"`
	Yaw    float32     `rep:"angle,degrees,bits=8"`
	Health uint8
}

type tint struct{ red, green uint8 }

func (t *tint) Quantise() uint64    { return uint64(t.red)<<4 | uint64(t.green) }
func (t *tint) Dequantise(q uint64) { *t = tint{uint8(q >> 4), uint8(q & 15)} }

const (
	worldSide = 400
	yawStep   = 360.0 / 256
)

func (s *sim) anywhere() schema.Vec3 {
	quarter := func(n int) float32 { return float32(s.random.IntN(4*n)-2*n) / 4 }
	return schema.Vec3{X: quarter(worldSide), Y: quarter(worldSide), Z: quarter(40)}
}

func (s *sim) word() string { return fmt.Sprint("word", s.random.IntN(1<<s.random.IntN(12))) }

func (s *sim) bytes(most int) []byte {
	n := s.random.IntN(most)
	if n == 0 {
		return nil
	}
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(s.random.Uint32())
	}
	return b
}

// glide moves a thing on by one tick, mostly in a straight line.
func (s *sim) glide(t *thing) {
	if s.oneIn(20) || max(t.now.Pos.X, -t.now.Pos.X, t.now.Pos.Y, -t.now.Pos.Y) > worldSide {
		to := s.anywhere()
		step := func(to, from float32) float32 { return float32(int((to-from)/16)) / 4 }
		t.velocity = schema.Vec3{X: step(to.X, t.now.Pos.X), Y: step(to.Y, t.now.Pos.Y), Z: step(to.Z, t.now.Pos.Z)}
	}
	p, v := &t.now.Pos, t.velocity
	*p = schema.Vec3{X: p.X + v.X, Y: p.Y + v.Y, Z: p.Z + v.Z}
	if t.now.Yaw += float32(yawStep * float32(s.random.IntN(4))); t.now.Yaw >= 180 {
		t.now.Yaw -= 360
	}
	if s.restless && s.oneIn(6) {
		pick(s, s.changes(&t.now)[1:codedChanges])()
	}
}

func (s *sim) mutate(v *state) { pick(s, s.changes(v))() }

// codedChanges is how many of the changes are to fields that motion codes carry.
const codedChanges = 8

// changes returns ways to change a field, to zero now and then.
func (s *sim) changes(v *state) []func() {
	n := s.random.IntN(1000) * s.random.IntN(4)
	return []func(){
		func() { v.Pos = s.anywhere() },
		func() { v.Health = uint8(n) },
		func() { v.Health = uint8(n) },
		func() { v.Speed = schema.Vec3{X: float32(n<<(n%9)) / 2, Z: -float32(n % 7)} },
		func() { v.Turn = pick(s, []schema.Quat{{}, {X: 1}, {Y: 1}, {Z: 1}, {W: 1}}) },
		func() { v.Exact, v.Wide = float64(n)/7, int64(s.random.Uint64())>>(n%64) },
		func() { v.Rank, v.Flags[n%2] = int16(n%44-3), n%3 == 1 },
		func() { v.Tint = tint{uint8(n % 32), uint8(n % 16)} },
		func() { v.Name = s.word() },
		func() { v.Blob = s.bytes(40) },
		func() { v.Items = s.mutateItems(v.Items) },
		func() { v.Tags = s.mutateTags(v.Tags) },
		func() { v.Ref = s.anyHandle() },
		func() { v.Ammo, v.Secret = uint16(n), s.bytes(20) },
		func() { v.Hint = int32(-n) },
		func() { v.Skin = uint8(n) },
		func() { v.Debug = uint8(n) },
		func() { v.Chat = s.word() },
		func() { v.Mood = uint8(n) },
	}
}

func (s *sim) anyHandle() schema.Handle {
	if t := pick(s, s.things); t != nil && !s.oneIn(5) {
		return t.handle
	}
	return schema.Handle{}
}

func (s *sim) mutateItems(items []item) []item {
	items = slices.Clone(items)
	switch i := s.random.IntN(len(items) + 1); {
	case i == len(items):
		return append(items, pick(s, []item{{}, {Kind: s.word(), Count: 1}}))
	case s.oneIn(3):
		items = slices.Delete(items, i, pick(s, []int{i + 1, len(items)}))
	case s.oneIn(2):
		items[i].Count++
	default:
		items[i].Charms = append(slices.Clone(items[i].Charms[:len(items[i].Charms)/2]), uint16(s.random.IntN(3)), 7)
	}
	if len(items) == 0 {
		return nil
	}
	return items
}

func (s *sim) mutateTags(old map[string]int16) map[string]int16 {
	tags := map[string]int16{}
	maps.Copy(tags, old)
	for range 1 + s.random.IntN(6) {
		if key := fmt.Sprint(s.random.IntN(12)); s.oneIn(2) {
			delete(tags, key)
		} else {
			tags[key] = int16(s.random.IntN(3) - 1)
		}
	}
	if len(tags) == 0 {
		return nil
	}
	return tags
}
