#pragma once

// The whole client library. Once installed, this header is <orrery/orrery.h>.

#include "client/library/aggregate_builder.h"
#include "client/library/appender.h"
#include "client/library/client.h"
#include "proto/types/array.h"
#include "proto/types/interval.h"
#include "proto/types/jsonb.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"
