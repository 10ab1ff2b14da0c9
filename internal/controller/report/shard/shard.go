// Package shard shares work among the live replicas.
//
// Each replica keeps a Lease and reads the others'. A piece of work belongs to the member that hashes highest with
// it, so when a replica comes or goes only its own share moves. Replicas may disagree for a few seconds, and one that
// cannot reach the others takes everything: the work must be safe to do twice.
package shard

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	memberLabel    = "pedalion.io/scanner"
	noteAnnotation = "pedalion.io/scan-progress"
	renewal        = 4 * time.Second
	leaseSeconds   = 15
)

// Ring is one replica's view of the members. It is safe for concurrent use.
type Ring struct {
	client  client.Client
	lease   *coordinationv1.Lease // touched only by Run
	self    string
	joined  chan struct{}
	changed chan struct{}

	mu    sync.RWMutex
	notes map[string]string // by member, this one included
}

// New returns a ring of one, whose Leases are in a namespace. The client must not read from a cache.
// The holder, such as the Pod's name, only tells people whose Lease it is.
func New(c client.Client, namespace, holder string) *Ring {
	self := "pedalion-scanner-" + rand.String(10)
	return &Ring{
		client: c, self: self, notes: map[string]string{self: ""},
		joined: make(chan struct{}), changed: make(chan struct{}, 1),
		lease: &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: self, Labels: map[string]string{memberLabel: "true"}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(leaseSeconds))},
		},
	}
}

// Joined is closed after the first attempt to find the other members.
func (r *Ring) Joined() <-chan struct{} { return r.joined }

// Changed is signalled when a member has come or gone.
func (r *Ring) Changed() <-chan struct{} { return r.changed }

// Owns tells whether a piece of work is this replica's.
func (r *Ring) Owns(work string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	own := weight(r.self, work)
	for member := range r.notes {
		if member != r.self && weight(member, work) > own {
			return false
		}
	}
	return true
}

func weight(member, work string) uint64 {
	sum := sha256.Sum256([]byte(member + "/" + work))
	return binary.BigEndian.Uint64(sum[:])
}

// Publish sets the note that this replica shows to the others, from its next renewal.
func (r *Ring) Publish(note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes[r.self] = note
}

// Notes returns the note of each member. One that has published none has an empty note.
func (r *Ring) Notes() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.notes))
}

// Run keeps the replica's Lease until the context ends, and then gives it up so that the others take over at once.
func (r *Ring) Run(ctx context.Context) {
	join := sync.OnceFunc(func() { close(r.joined) })
	wait.UntilWithContext(ctx, func(running context.Context) {
		ctx, cancel := context.WithTimeout(running, leaseSeconds*time.Second)
		defer cancel()
		err := r.renew(ctx)
		if err == nil {
			err = r.readMembers(ctx)
		}
		if err != nil && running.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot share scans with the other replicas")
		}
		join()
	}, renewal)
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = r.client.Delete(leaving, r.lease) // if this fails, the Lease expires
}

func (r *Ring) renew(ctx context.Context) error {
	r.mu.RLock()
	r.lease.Annotations = map[string]string{noteAnnotation: r.notes[r.self]}
	r.mu.RUnlock()
	r.lease.Spec.RenewTime = new(metav1.NowMicro())
	err := r.client.Patch(ctx, r.lease.DeepCopy(), client.Merge)
	if apierrors.IsNotFound(err) {
		return r.client.Create(ctx, r.lease.DeepCopy())
	}
	return err
}

func (r *Ring) readMembers(ctx context.Context) error {
	var leases coordinationv1.LeaseList
	err := r.client.List(ctx, &leases, client.InNamespace(r.lease.Namespace), client.HasLabels{memberLabel})
	if err != nil {
		return err
	}
	notes := map[string]string{}
	for _, lease := range leases.Items {
		if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) < leaseSeconds*time.Second {
			notes[lease.Name] = lease.Annotations[noteAnnotation]
		} else {
			// Several members may try, and the holder may have come back meanwhile: a failure needs no remedy.
			_ = r.client.Delete(ctx, &lease, client.Preconditions{ResourceVersion: &lease.ResourceVersion})
		}
	}
	r.setMembers(notes)
	return nil
}

func (r *Ring) setMembers(notes map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	notes[r.self] = r.notes[r.self]
	if !maps.EqualFunc(notes, r.notes, func(string, string) bool { return true }) {
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
	r.notes = notes
}
