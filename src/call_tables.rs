//! Tables of calls, for the reference pages on which rustdoc would not list them: those of the
//! aliases in the crate's root, and that of `Pool`, whose calls are its `Client`'s.

/// A Markdown table, in which each call links to its entry on the page of `generic::$owner`.
macro_rules! table {
    ($owner:ident; $($purpose:literal: $first:ident $($call:ident)*;)*) => {
        concat!(
            "\n| To | Call |\n|---|---|\n",
            $(
                "| ", $purpose, " | ", table!(@link $owner $first),
                $(", ", table!(@link $owner $call),)* " |\n",
            )*
        )
    };
    (@link $owner:ident $call:ident) => {
        concat!(
            "[`", stringify!($call), "`]",
            "(crate::generic::", stringify!($owner), "::", stringify!($call), ")",
        )
    };
}

macro_rules! pool_calls {
    () => {
        table! { Client;
            "Run a closure": execute try_execute execute_async;
            "Run one, and get a handle to its result": submit try_submit submit_async;
            "Run a request of your own type": send try_send send_async;
            "Give a task a priority, a delay or a limit on its wait": task;
            "Borrow from the stack": scope;
            "Run many tasks": map map_unordered invoke_all invoke_any task_set;
            "Run later, or again and again": schedule schedule_every;
            "Wait for the work": wait_idle drain;
            "Change the limits": resize set_capacity;
            "Look at it": stats is_shutdown is_terminated;
            "End it": join join_timeout shutdown shutdown_now;
        }
    };
}

macro_rules! sender_calls {
    () => {
        table! { Sender;
            "Send, waiting for room": send send_timeout send_deadline send_async;
            "Send without waiting": try_send force_send;
            "Send a batch": send_many;
            "Look at the queue": len is_empty is_full capacity is_closed same_channel;
            "Change it": set_capacity close;
        }
    };
}

macro_rules! receiver_calls {
    () => {
        table! { Receiver;
            "Wait for an item": recv recv_timeout recv_deadline recv_async;
            "Receive without waiting": try_recv;
            "Receive a batch": recv_many recv_many_timeout;
            "Iterate": iter try_iter;
            "Look at the queue": len is_empty is_full capacity is_closed same_channel;
            "Change it": set_capacity close;
        }
    };
}

macro_rules! handle_calls {
    () => {
        table! { Handle;
            "Wait for the result, which `.await` also does": join wait_timeout;
            "Stop the task": cancel cancel_on_drop;
            "See how far it has come": status;
        }
    };
}
