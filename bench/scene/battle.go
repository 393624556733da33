package scene

const (
	squadSize      = 4
	projectileLife = 10 // ticks
	magazine       = 30
	pockets        = 12
)

// battle is the script of Mixed.
type battle struct {
	*World
	soldiers, weapons, projectiles, beacons []*Object
	scoreboard                              *Object // nil if the players leave no room for it
}

// newBattle shares out the objects that are not players. At the listed size they are 200 soldiers, 300
// projectiles, 50 vehicles, 100 loot, 25 beacons, a scoreboard and 224 actors.
func newBattle(w *World) *battle {
	b := &battle{World: w}
	players, others := w.Spec.Conns, w.Spec.Objects-w.Spec.Conns
	squads := (players + squadSize - 1) / squadSize
	for i := range players + others*2/9 {
		b.enlist(i < players)
	}
	for range others / 3 {
		b.projectiles = append(b.projectiles, w.addSlot(new(Projectile)))
		b.launch(b.projectiles[len(b.projectiles)-1], pick(w, b.soldiers))
	}
	for range others / 18 {
		a := w.newActor()
		w.spawnMover(w.addSlot((*Vehicle)(a)), a, driving)
	}
	w.scatterLoot(others / 9)
	for i := range others / 36 {
		o := w.addSlot(&Beacon{w.anywhere()})
		o.Squad, o.Secret = i%squads, true
		b.beacons = append(b.beacons, w.spawn(o))
	}
	if others > 0 {
		b.scoreboard = w.spawn(w.addSlot(&Scoreboard{make([]uint16, squads)}))
	}
	for len(w.Objects)-len(b.weapons) < w.Spec.Objects {
		a := w.newActor()
		w.spawnMover(w.addSlot(a), a, running)
	}
	return b
}

func (b *battle) enlist(player bool) {
	s := &Soldier{Actor: *b.newActor(), Ammo: magazine, Items: make([]uint16, pockets/2, pockets)}
	body, weapon := b.addSlot(s), b.addSlot(new(Weapon))
	if player {
		body.Squad = len(b.Players) / squadSize
		b.addPlayer(body)
	}
	weapon.Root = body.Slot
	b.spawnMover(body, &s.Actor, running)
	b.soldiers, b.weapons = append(b.soldiers, body), append(b.weapons, b.spawn(weapon))
}

func (b *battle) step() {
	for i, o := range b.projectiles {
		if (i+b.Tick)%projectileLife != 0 {
			o.State.(*Projectile).fly()
			continue
		}
		b.destroy(o)
		b.fire(o, pick(b.World, b.soldiers))
	}
	for i, o := range b.soldiers {
		if b.aboutEvery(5) {
			b.rummage(o.State.(*Soldier))
		}
		if b.aboutEvery(5) {
			*b.weapons[i].State.(*Weapon) = Weapon{Model: uint8(b.random.IntN(20)), Sight: uint8(b.random.IntN(4))}
		}
	}
	for _, o := range b.beacons {
		if b.aboutEvery(10) {
			o.State.(*Beacon).Pos = b.anywhere()
			b.observe(Edited, o)
		}
	}
	if b.scoreboard != nil && b.aboutEvery(1) {
		scores := b.scoreboard.State.(*Scoreboard).BySquad
		scores[b.random.IntN(len(scores))]++
		b.observe(Edited, b.scoreboard)
	}
}

func (b *battle) aboutEvery(seconds int) bool { return b.random.IntN(seconds*TickRate) == 0 }

func (b *battle) launch(projectile, soldier *Object) {
	s := soldier.State.(*Soldier)
	*projectile.State.(*Projectile) = Projectile{s.Pos, s.Yaw}
	b.spawn(projectile)
}

// fire is a soldier's shot. One in four hits, and a player is told so.
func (b *battle) fire(projectile, soldier *Object) {
	b.launch(projectile, soldier)
	s := soldier.State.(*Soldier)
	if s.Ammo--; s.Ammo == 0 {
		s.Ammo = magazine
	}
	b.observe(Fired, soldier)
	if soldier.Player != None && b.random.IntN(4) == 0 {
		b.Players[soldier.Player].Hits++
		b.observe(Struck, soldier)
	}
}

// rummage drops an item or picks one up.
func (b *battle) rummage(s *Soldier) {
	if i := b.random.IntN(pockets); i < len(s.Items) {
		s.Items = append(s.Items[:i], s.Items[i+1:]...)
	} else {
		s.Items = append(s.Items, uint16(b.random.IntN(500)))
	}
}
