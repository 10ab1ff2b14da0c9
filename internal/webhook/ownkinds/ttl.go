package ownkinds

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/pedalion/pedalion/internal/engine/schedule"
)

// TTL looks at objects that carry the TTL label. It never denies.
type TTL struct {
	// Notice, if set, is told of each labelled resource, so that its watch can start without delay.
	Notice func(schema.GroupResource)
}

// Handle implements admission.Handler.
func (t TTL) Handle(_ context.Context, request admission.Request) admission.Response {
	allowed := admission.Allowed("")
	var object metav1.PartialObjectMetadata
	if json.Unmarshal(request.Object.Raw, &object) != nil {
		return allowed
	}
	value, labelled := object.Labels[schedule.TTLLabel]
	if !labelled {
		return allowed
	}
	if _, err := schedule.Expiry(value, time.Now()); err != nil {
		return allowed.WithWarnings(printable(
			fmt.Sprintf("%s label value cannot be parsed as any recognizable format (%v)", schedule.TTLLabel, err)))
	}
	if t.Notice != nil {
		t.Notice(schema.GroupResource{Group: request.Resource.Group, Resource: request.Resource.Resource})
	}
	return allowed
}
