// hello.c in C#, with the declarations that it needs.
using System;
using System.Runtime.InteropServices;

static unsafe class Repnode {
    const string Library = "repnode"; // repnode.dll, librepnode.so or librepnode.dylib
    public const uint Abi = 1, Interpolate = 1, Drawn = 1, Spawn = 1, Joined = 9, Float = 10, Vec3 = 13, Utf8 = 19;

    public struct Text {
        public byte* Data;
        public ulong Size;
        public override string ToString() => Data == null ? "" : System.Text.Encoding.UTF8.GetString(Data, (int)Size);
    }
    public struct Member { public IntPtr Name; public uint Type, Offset, Size; public Struct* Element; }
    public struct Struct { public IntPtr Name; public Member* Members; public uint Count, Size; }
    public struct Event { public uint Kind; public ulong Type, Object, Detail; public void* Value, Was; }

    [DllImport(Library)] public static extern IntPtr repnode_error(); // not a string, which the runtime would free
    [DllImport(Library)] public static extern int repnode_connect(uint abi, string joinString, out ulong client);
    [DllImport(Library)] public static extern int repnode_update(ulong client, uint waitMs, out Event* events);
    [DllImport(Library)] public static extern int repnode_close(ulong client);
    [DllImport(Library)] public static extern int repnode_mirror(ulong client, ref Struct layout, uint flags, out ulong type);
    [DllImport(Library)] public static extern int repnode_read(ulong type, uint moment, ulong* ids, void* values, int size, int capacity);
    [DllImport(Library)] public static extern int repnode_sender(ulong client, ref Struct layout, out ulong type);
    [DllImport(Library)] public static extern int repnode_send(ulong type, ulong on, void* message, int size);

    public static string Error => Marshal.PtrToStringAnsi(repnode_error());
    public static int Check(int result) => result >= 0 ? result : throw new InvalidOperationException(Error);

    // Describes a struct whose fields are named as the node's are. It is done once, so its memory is never freed.
    public static Struct Describe<T>(params uint[] types) {
        var fields = typeof(T).GetFields();
        Array.Sort(fields, (a, b) => a.MetadataToken - b.MetadataToken);
        var members = (Member*)Marshal.AllocHGlobal(sizeof(Member) * fields.Length);
        for (int i = 0; i < fields.Length; i++) {
            members[i] = new Member {
                Name = Marshal.StringToHGlobalAnsi(fields[i].Name), Type = types[i],
                Offset = (uint)Marshal.OffsetOf<T>(fields[i].Name), Size = (uint)Marshal.SizeOf(fields[i].FieldType),
            };
        }
        return new Struct {
            Name = Marshal.StringToHGlobalAnsi(typeof(T).Name), Members = members, Count = (uint)fields.Length, Size = (uint)Marshal.SizeOf<T>(),
        };
    }
}

#pragma warning disable 649 // the library writes these
struct Vector3 { public float X, Y, Z; }
struct Avatar { public Repnode.Text Name; public Vector3 Pos; }
struct Walk { public float Speed; }

static unsafe class Hello {
    static void Main(string[] args) {
        const int most = 64;
        Avatar* all = stackalloc Avatar[most];
        var avatarLayout = Repnode.Describe<Avatar>(Repnode.Utf8, Repnode.Vec3);
        var walkLayout = Repnode.Describe<Walk>(Repnode.Float);
        ulong client, walks, avatars = 0;
        Repnode.Event* events;

        Repnode.Check(Repnode.repnode_connect(Repnode.Abi, args[0], out client));
        for (int count; (count = Repnode.repnode_update(client, 16, out events)) >= 0;) {
            for (var e = events; e < events + count; e++) {
                if (e->Kind == Repnode.Joined) {
                    var walk = new Walk { Speed = 1.5f };
                    Repnode.Check(Repnode.repnode_mirror(client, ref avatarLayout, Repnode.Interpolate, out avatars));
                    Repnode.Check(Repnode.repnode_sender(client, ref walkLayout, out walks));
                    Repnode.Check(Repnode.repnode_send(walks, 0, &walk, sizeof(Walk)));
                } else if (e->Kind == Repnode.Spawn) {
                    Console.WriteLine($"{((Avatar*)e->Value)->Name} appears");
                }
            }
            int seen = avatars == 0 ? 0 : Repnode.Check(Repnode.repnode_read(avatars, Repnode.Drawn, null, all, sizeof(Avatar), most));
            for (int i = 0; i < Math.Min(seen, most); i++) Console.WriteLine(FormattableString.Invariant($"{all[i].Name} is at {all[i].Pos.X:F2}"));
        }
        Console.WriteLine(Repnode.Error); // why the connection ended
        Repnode.repnode_close(client);
    }
}
