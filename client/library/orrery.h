#pragma once

// The whole client library. Once installed, this header is <orrery/orrery.h>.

#include "client/library/aggregate_builder.h"
#include "client/library/appender.h"
#include "client/library/client.h"
#include "proto/types/value_text.h"
