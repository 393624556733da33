package scene

import "github.com/repnode/repnode/schema"

// How finely every class is quantised. The tags below say the same.
const (
	StepsPerMetre = 100
	StepsPerTurn  = 1 << 10
)

// Class names one of the types of State.
type Class uint8

// The classes. Only Mixed has those after ClassLoot.
const (
	ClassActor Class = iota
	ClassLoot
	ClassSoldier
	ClassWeapon
	ClassVehicle
	ClassProjectile
	ClassBeacon
	ClassScoreboard

	Classes = iota
)

// reach is each class's cull distance, as a share of the view's radius.
var reach = [Classes]float32{ClassActor: 1, ClassLoot: 1, ClassSoldier: 1.2, ClassVehicle: 1.6, ClassProjectile: 0.5}

// Cull returns how far away a class is seen, or zero if distance does not decide that.
func (s Spec) Cull(c Class) float32 { return s.Radius * reach[c] }

// State is a pointer to what is replicated of an object.
type State interface{ Look() Look }

// Look is any State in one shape of fixed size, to be remembered and compared.
type Look struct {
	Pos    schema.Vec3
	Yaw    float32
	Health uint8
	Class  Class
	// Digests of the other fields: those that all are sent, and those that only the owner is. Zero
	// values have a zero digest.
	Public, Private uint32
}

func digest[T uint8 | uint16](sum uint32, values ...T) uint32 {
	for _, v := range values {
		sum = sum*16777619 + uint32(v) + 1
	}
	return sum
}

// Actor is the object of every scene.
type Actor struct {
	Pos    schema.Vec3 `rep:"position,step=0.01"`
	Yaw    float32     `rep:"angle,bits=10"`
	Health uint8
}

func (a *Actor) as(c Class) Look { return Look{Pos: a.Pos, Yaw: a.Yaw, Health: a.Health, Class: c} }

// Look implements State.
func (a *Actor) Look() Look { return a.as(ClassActor) }

// Loot is an actor that lies dormant.
type Loot Actor

// Look implements State.
func (l *Loot) Look() Look { return (*Actor)(l).as(ClassLoot) }

// Vehicle is an actor that is faster, and seen from farther.
type Vehicle Actor

// Look implements State.
func (v *Vehicle) Look() Look { return (*Actor)(v).as(ClassVehicle) }

// Soldier is an actor with fields for its owner alone, and a Weapon.
type Soldier struct {
	Actor
	Ammo  uint16   `rep:"owner"`
	Items []uint16 `rep:"owner"`
}

// Look implements State.
func (s *Soldier) Look() Look {
	look := s.as(ClassSoldier)
	look.Private = digest(uint32(s.Ammo), s.Items...)
	return look
}

// Weapon is a subobject.
type Weapon struct{ Model, Sight uint8 }

// Look implements State.
func (w *Weapon) Look() Look { return Look{Class: ClassWeapon, Public: digest(0, w.Model, w.Sight)} }

// Projectile flies straight, and not for long.
type Projectile struct {
	Pos schema.Vec3 `rep:"position,step=0.01"`
	Yaw float32     `rep:"angle,bits=10"`
}

// Look implements State.
func (p *Projectile) Look() Look { return Look{Class: ClassProjectile, Pos: p.Pos, Yaw: p.Yaw} }

// Beacon is a mark on the map that one squad sees from anywhere, and nobody else at all.
type Beacon struct {
	Pos schema.Vec3 `rep:"position,step=0.01"`
}

// Look implements State.
func (b *Beacon) Look() Look { return Look{Class: ClassBeacon, Pos: b.Pos} }

// Scoreboard is a collection that everybody sees.
type Scoreboard struct{ BySquad []uint16 }

// Look implements State.
func (s *Scoreboard) Look() Look {
	return Look{Class: ClassScoreboard, Public: digest(0, s.BySquad...)}
}

// Shot is an unreliable message on a soldier, to all who see it.
type Shot struct{ Soldier uint32 }

// Hit is a reliable message to one player, whose hits are numbered from 1.
type Hit struct{ Number uint32 }

// Input is an unreliable message that each client sends each tick. It changes nothing, since a model
// cannot know which arrive.
type Input struct {
	Aim     float32 `rep:"angle,bits=10"`
	Buttons uint8
}
